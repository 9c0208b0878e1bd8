package formats

import "fmt"

const (
	xmlHeader = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"
	ooxml     = "http://schemas.openxmlformats.org/"
	relation  = ooxml + "officeDocument/2006/relationships"
)

// relations takes pairs of a kind and a target, and numbers them from r0.
func relations(pairs ...string) string {
	return xmlHeader + `<Relationships xmlns="` + ooxml + `package/2006/relationships">` + each(len(pairs)/2, func(i int) string {
		return fmt.Sprintf(`<Relationship Id="r%d" Type="%s/%s" Target="%s"/>`, i, relation, pairs[2*i], pairs[2*i+1])
	}) + `</Relationships>`
}

// contentTypes takes pairs of a part and its type.
func contentTypes(pairs ...string) string {
	return xmlHeader + `<Types xmlns="` + ooxml + `package/2006/content-types"><Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		each(len(pairs)/2, func(i int) string {
			return fmt.Sprintf(`<Override PartName="/%s" ContentType="application/vnd.openxmlformats-officedocument.%s+xml"/>`, pairs[2*i], pairs[2*i+1])
		}) + `</Types>`
}

func docx() string {
	const space = ` xmlns:w="` + ooxml + `wordprocessingml/2006/main"`
	return zipped("[Content_Types].xml", contentTypes("word/document.xml", "wordprocessingml.document.main", "word/styles.xml", "wordprocessingml.styles"),
		"_rels/.rels", relations("officeDocument", "word/document.xml"),
		"word/document.xml", xmlHeader+`<w:document`+space+`><w:body><w:p><w:pPr><w:pStyle w:val="H"/><w:jc w:val="center"/></w:pPr><w:bookmarkStart w:id="0" w:name="top"/>`+
			`<w:r><w:t>Ferry</w:t></w:r><w:bookmarkEnd w:id="0"/></w:p><w:p><w:r><w:rPr><w:b/><w:i/><w:color w:val="FF0000"/><w:sz w:val="24"/></w:rPr>`+
			`<w:t xml:space="preserve">Zoé &amp; </w:t><w:tab/><w:br/></w:r><w:hyperlink w:anchor="top"><w:r><w:t>up</w:t></w:r></w:hyperlink></w:p>`+
			`<w:tbl><w:tblPr/><w:tblGrid><w:gridCol w:w="900"/></w:tblGrid><w:tr><w:tc><w:p><w:r><w:t>7</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`+
			`<w:sectPr><w:pgSz w:w="3000" w:h="3000"/></w:sectPr></w:body></w:document>`,
		"word/_rels/document.xml.rels", relations("styles", "styles.xml"),
		"word/styles.xml", xmlHeader+`<w:styles`+space+`><w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/><w:rPr><w:b/></w:rPr></w:style></w:styles>`)
}

func xlsx() string {
	const space = ` xmlns="` + ooxml + `spreadsheetml/2006/main"`
	return zipped("[Content_Types].xml", contentTypes("xl/workbook.xml", "spreadsheetml.sheet.main", "xl/worksheets/sheet1.xml", "spreadsheetml.worksheet",
		"xl/sharedStrings.xml", "spreadsheetml.sharedStrings", "xl/styles.xml", "spreadsheetml.styles"),
		"_rels/.rels", relations("officeDocument", "xl/workbook.xml"),
		"xl/workbook.xml", xmlHeader+`<workbook`+space+` xmlns:r="`+relation+`"><sheets><sheet name="Times" sheetId="1" r:id="r0"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", relations("worksheet", "worksheets/sheet1.xml", "sharedStrings", "sharedStrings.xml", "styles", "styles.xml"),
		"xl/worksheets/sheet1.xml", xmlHeader+`<worksheet`+space+`><dimension ref="A1:C2"/><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c>`+
			`<c r="B1" t="inlineStr"><is><t>Zoé</t></is></c></row><row r="2"><c r="A2" s="1"><v>43832</v></c><c r="B2"><f>SUM(A2,1.5)</f><v>43833.5</v></c>`+
			`<c r="C2" t="b"><v>1</v></c></row></sheetData><mergeCells><mergeCell ref="B1:C1"/></mergeCells></worksheet>`,
		"xl/sharedStrings.xml", xmlHeader+`<sst`+space+` count="1" uniqueCount="1"><si><t>Ferry</t></si></sst>`,
		"xl/styles.xml", xmlHeader+`<styleSheet`+space+`><fonts><font><sz val="11"/></font></fonts><fills><fill><patternFill/></fill></fills><borders><border/></borders>`+
			`<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`)
}

func odt() string {
	const kind = "application/vnd.oasis.opendocument.text"
	space := func(name string) string {
		return fmt.Sprintf(` xmlns:%s="urn:oasis:names:tc:opendocument:xmlns:%[1]s:1.0"`, name)
	}
	return zipped("mimetype", kind,
		"content.xml", xmlHeader+`<office:document-content`+space("office")+space("text")+space("table")+space("style")+` office:version="1.2">`+
			`<office:automatic-styles><style:style style:name="T" style:family="text"/></office:automatic-styles><office:body><office:text>`+
			`<text:h text:outline-level="1">Ferry</text:h><text:p>At <text:span text:style-name="T">seven</text:span><text:tab/><text:s text:c="2"/>Zoé</text:p>`+
			`<text:list><text:list-item><text:p>one</text:p></text:list-item></text:list><table:table><table:table-column/><table:table-row><table:table-cell>`+
			`<text:p>7</text:p></table:table-cell></table:table-row></table:table></office:text></office:body></office:document-content>`,
		"META-INF/manifest.xml", xmlHeader+`<manifest:manifest`+space("manifest")+`><manifest:file-entry manifest:full-path="/" manifest:media-type="`+kind+`"/>`+
			`<manifest:file-entry manifest:full-path="content.xml" manifest:media-type="text/xml"/></manifest:manifest>`)
}

func epub() string {
	return zipped("mimetype", "application/epub+zip",
		"META-INF/container.xml", xmlHeader+`<container version="1.0" xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>`+
			`<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>`,
		"book.opf", xmlHeader+`<package xmlns="http://www.idpf.org/2007/opf" version="2.0" unique-identifier="id"><metadata xmlns:dc="http://purl.org/dc/elements/1.1/">`+
			`<dc:title>Ferry</dc:title><dc:language>en</dc:language><dc:identifier id="id">1</dc:identifier></metadata><manifest>`+
			`<item id="one" href="one.html" media-type="application/xhtml+xml"/><item id="toc" href="toc.ncx" media-type="application/x-dtbncx+xml"/></manifest>`+
			`<spine toc="toc"><itemref idref="one"/></spine></package>`,
		"toc.ncx", xmlHeader+`<ncx xmlns="http://www.daisy.org/z3986/2005/ncx/"><navMap><navPoint id="p"><navLabel><text>One</text></navLabel><content src="one.html"/></navPoint></navMap></ncx>`,
		"one.html", htmlText)
}
