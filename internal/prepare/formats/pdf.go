package formats

import (
	"encoding/ascii85"
	"fmt"
	"io"
	"strings"
)

const pdfHeader = "%PDF-1.7\n%\xe2\xe3\xcf\xd3\n"

// pdfPage is left plain, so that mutation reaches the operators.
const pdfPage = `q 1 0 0 1 2 2 cm /G gs 0.9 0.2 0.1 rg 0 0 1 RG 2 w 1 J 1 j [3 1] 0 d
5 5 m 30 5 l 40 20 30 30 20 30 c 9 20 5 9 v h B 40 5 20 20 re W* n /S sh Q
q /Pattern cs /P scn 5 35 12 12 re f 0 1 1 0 k 20 35 9 9 re f* 0.5 G 1 1 m 70 9 l S Q
q 12 0 0 12 60 30 cm /I Do Q q 12 0 0 12 75 30 cm /J Do Q /X Do
q 8 0 0 8 60 5 cm BI /W 2 /H 2 /BPC 8 /CS /G /F /AHx ID 00ff8040> EI Q
/P <</MCID 0>> BDC BT /A 9 Tf 11 TL 5 85 Td (The ferry leaves at) Tj T* [(se) -20 (ven,) -300 (and re-)] TJ (turns \(at\) 9\056) '
/B 9 Tf 0.5 Tc 1 Tw 90 Tz 0 -11 TD (ABC AB) Tj /C 9 Tf 1 Ts <000100020003> Tj ET EMC
BT /D 9 Tf 1 Tr 0 1 -1 0 95 50 Tm (AB BA) Tj ET`

const pdfToUnicode = `/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /U def
1 begincodespacerange <0000> <ffff> endcodespacerange 1 beginbfchar <0003> <00660069> endbfchar
1 beginbfrange <0001> <0002> <0041> endbfrange endcmap CMapName currentdict /CMap defineresource pop end end`

func pdfStream(keys, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", keys, len(data), data)
}

func pdfDeflated(keys, data string) string {
	return pdfStream(keys+"/Filter/FlateDecode", zlibbed(data))
}

// pdfObjects are numbered from 1. The first is the catalogue and the second the metadata.
func pdfObjects() []string {
	const metrics = "/FontBBox[0 -200 900 800]/ItalicAngle 0/Ascent 800/Descent -200/CapHeight 700/StemV 80"
	font := trueType()
	in85 := through("0 g 0 0 2 2 re f", func(w io.Writer) io.WriteCloser { return ascii85.NewEncoder(w) }) + "~>"
	return []string{
		"<</Type/Catalog/Pages 3 0 R/Outlines<</First 19 0 R/Last 19 0 R/Count 1>>/PageLabels<</Nums[0<</S/r>>]>>/Lang(en)/AcroForm<</Fields[20 0 R]/DA(/A 9 Tf)>>" +
			"/Names<</Dests<</Names[(top)[4 0 R/Fit]]>>>>>>",
		`<</Title(Ferry)/Author<feff005a006f00e9>/Producer(Writer)/CreationDate(D:20200102030406+01'00')>>`,
		"<</Type/Pages/Kids[4 0 R]/Count 1/MediaBox[0 0 100 100]>>",
		"<</Type/Page/Parent 3 0 R/Rotate 0/Contents 5 0 R/Annots[<</Subtype/Link/Rect[5 80 50 95]/Border[0 0 1]/A<</S/GoTo/D(top)>>>>" +
			"<</Subtype/Highlight/Rect[5 70 50 80]/QuadPoints[5 80 50 80 5 70 50 70]/C[1 1 0]/Contents(note)>>20 0 R]" +
			"/Resources<</Font<</A 6 0 R/B 7 0 R/C 10 0 R/D 12 0 R>>/XObject<</I 15 0 R/J 16 0 R/X 17 0 R>>/Pattern<</P 18 0 R>>/ExtGState<</G<</ca 0.8/CA 0.9/BM/Multiply>>>>" +
			"/Shading<</S<</ShadingType 2/ColorSpace/DeviceRGB/Coords[40 0 60 0]/Function<</FunctionType 2/Domain[0 1]/C0[1 0 0]/C1[0 0 1]/N 1>>>>>>>>>>",
		pdfStream("", pdfPage),
		"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</BaseEncoding/WinAnsiEncoding/Differences[57/eacute]>>>>",
		"<</Type/Font/Subtype/TrueType/BaseFont/Seed/FirstChar 65/LastChar 67/Widths[600 600 600]/Encoding/WinAnsiEncoding/FontDescriptor 8 0 R>>",
		"<</Type/FontDescriptor/FontName/Seed/Flags 32/MissingWidth 300" + metrics + "/FontFile2 9 0 R>>",
		pdfDeflated(fmt.Sprint("/Length1 ", len(font)), font),
		"<</Type/Font/Subtype/Type0/BaseFont/Seed/Encoding/Identity-H/ToUnicode 11 0 R/DescendantFonts[<</Type/Font/Subtype/CIDFontType2/BaseFont/Seed" +
			"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>/FontDescriptor 8 0 R/CIDToGIDMap/Identity/W[1[600 600]3 3 600]>>]>>",
		pdfStream("", pdfToUnicode),
		"<</Type/Font/Subtype/Type1/BaseFont/Seed/FirstChar 65/LastChar 66/Widths[600 600]/FontDescriptor 13 0 R>>",
		"<</Type/FontDescriptor/FontName/Seed/Flags 4/MissingWidth 300" + metrics + "/FontFile3 14 0 R>>",
		pdfStream("/Subtype/Type1C", compactFont()),
		pdfDeflated("/Subtype/Image/Width 8/Height 5/BitsPerComponent 2/ColorSpace[/Indexed/DeviceRGB 3<000000ff000000ff000000ff>]"+
			"/DecodeParms<</Predictor 15/Columns 8/BitsPerComponent 2>>", pngRows(5, 2)),
		pdfStream("/Subtype/Image/Width 16/Height 16/BitsPerComponent 8/ColorSpace/DeviceRGB/Filter/DCTDecode", jpegProgressive()),
		pdfStream("/Subtype/Form/BBox[0 0 20 20]/Matrix[1 0 0 1 35 35]/Group<</S/Transparency/CS/DeviceRGB>>", "0 1 0 rg 0 0 9 9 re b"),
		pdfStream("/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 4 4]/XStep 4/YStep 4/Resources<<>>/Filter/ASCII85Decode", in85),
		"<</Title(One)/Dest[4 0 R/XYZ 0 100 null]>>",
		"<</Type/Annot/Subtype/Widget/FT/Tx/T(name)/V(Zoe)/F 4/Rect[70 5 98 20]/P 4 0 R/AP<</N 17 0 R>>>>",
	}
}

func pdfObject(number int, body string) string {
	return fmt.Sprintf("%d 0 obj\n%s\nendobj\n", number, body)
}

func pdfTrailer(size int) string {
	return fmt.Sprintf("/Size %d/Root 1 0 R/Info 2 0 R/ID[<0123><4567>]", size)
}

func pdf() string {
	objects, file, table := pdfObjects(), pdfHeader, "0000000000 65535 f \n"
	for i, body := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += pdfObject(i+1, body)
	}
	return file + fmt.Sprintf("xref\n0 %d\n%strailer\n<<%s>>\nstartxref\n%d\n%%%%EOF\n", len(objects)+1, table, pdfTrailer(len(objects)+1), len(file))
}

// pdfCompact is the same document with an object stream, and a stream for its cross-references.
func pdfCompact() string {
	objects, file, table := pdfObjects(), pdfHeader, be("121", 0, 0, 255)
	holder, index, held, count := len(objects)+1, "", "", 0
	add := func(number int, body string) {
		table += be("121", 1, len(file), 0)
		file += pdfObject(number, body)
	}
	objects[4] = pdfDeflated("", pdfPage)
	for i, body := range objects {
		if strings.HasSuffix(body, "endstream") {
			add(i+1, body)
			continue
		}
		table, index = table+be("121", 2, holder, count), index+fmt.Sprintf("%d %d ", i+1, len(held))
		held, count = held+body+"\n", count+1
	}
	add(holder, pdfDeflated(fmt.Sprintf("/Type/ObjStm/N %d/First %d", count, len(index)), index+held))
	start := len(file)
	add(holder+1, pdfDeflated("/Type/XRef/W[1 2 1]"+pdfTrailer(holder+2), table+be("121", 1, start, 0)))
	return file + fmt.Sprintf("startxref\n%d\n%%%%EOF\n", start)
}
