package formats

const xmlText = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<!DOCTYPE ferry [
<!ELEMENT ferry (trip+, (note | x:fare)*)>
<!ELEMENT trip (#PCDATA | b)*>
<!ELEMENT b EMPTY>
<!ELEMENT note ANY>
<!ELEMENT x:fare (#PCDATA)>
<!ATTLIST ferry xmlns:x CDATA #FIXED "urn:fares" xml:lang NMTOKEN #IMPLIED>
<!ATTLIST trip id ID #REQUIRED after IDREF #IMPLIED side (near | far) "near">
<!ENTITY % names "<!ENTITY pilot 'Zo&#233;'>">
%names;
<!NOTATION plain PUBLIC "plain text">
]>
<?sort by="time"?>
<ferry xmlns:x="urn:fares" xml:lang="en">
  <!-- a comment -->
  <trip id="a">7:00 &amp; &pilot; &#x263A;<b/></trip>
  <trip id='b' after="a" side="far">9:00 – café</trip>
  <note><![CDATA[<fog> & rain]]></note>
  <x:fare>2.50</x:fare>
</ferry>
`

const xslText = `<?xml version="1.0"?>
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:output method="xml" indent="yes"/>
<xsl:strip-space elements="*"/>
<xsl:param name="limit" select="2 * 3 + 1"/>
<xsl:key name="named" match="*" use="name()"/>
<xsl:template match="/">
 <out count="{count(//*)}"><xsl:apply-templates/><xsl:call-template name="end"><xsl:with-param name="n" select="$limit div 2"/></xsl:call-template></out>
</xsl:template>
<xsl:template match="*[@id] | trip" priority="1">
 <xsl:variable name="text" select="normalize-space(.)"/>
 <xsl:element name="{local-name()}"><xsl:attribute name="n"><xsl:number format="i"/></xsl:attribute>
 <xsl:for-each select="@*"><xsl:sort select="." order="descending"/><xsl:value-of select="concat(name(), '=', substring(., 1, 2))"/></xsl:for-each>
 <xsl:choose><xsl:when test="position() = 1 and contains($text, '7')"><xsl:copy-of select="key('named', 'note')[last()]"/></xsl:when>
 <xsl:otherwise><xsl:comment>late</xsl:comment></xsl:otherwise></xsl:choose></xsl:element>
</xsl:template>
<xsl:template match="node()"><xsl:copy><xsl:apply-templates/></xsl:copy></xsl:template>
<xsl:template name="end"><xsl:param name="n"/><xsl:if test="$n &gt; 1"><xsl:text>at </xsl:text><xsl:value-of select="format-number($n, '#.00')"/></xsl:if></xsl:template>
</xsl:stylesheet>
`

const xmpText = `<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">` +
	`<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" dc:format="image/jpeg"><dc:title><rdf:Alt><rdf:li xml:lang="x-default">Ferry</rdf:li>` +
	`</rdf:Alt></dc:title></rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>`

const htmlText = `<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"/><title>Ferry</title>
<style>h1 { color: #08c; margin: 1em } td > b, .late { font: italic 12px serif }</style>
<script>var n = 1;</script></head>
<body><!-- a comment -->
<h1 id="top">Times &amp; fares</h1>
<p class="late" style="text-align: center">At <b>seven</b>, <i>Zo&#233;</i> <a href="#top">sails</a>.<br/><img src="ferry.png" alt="ferry" width="9"/></p>
<ul><li>one<ol start="2"><li>two</li></ol></li></ul><dl><dt>fog</dt><dd>wait</dd></dl><hr/>
<table border="1"><caption>Trips</caption><tr><th colspan="2">Out</th></tr><tr><td>7</td><td><b>9</b></td></tr></table>
<form action="book"><input type="text" name="who" value="x"/><select><option selected="">1</option></select><textarea>hi</textarea></form>
<div><blockquote><pre>a  b</pre></blockquote><span>é</span></div>
</body></html>
`

const svgText = `<?xml version="1.0"?>
<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="32" height="32px" viewBox="0 0 64 64">
<title>Ferry</title><style>.a { stroke: navy; stroke-width: 2 }</style>
<defs><linearGradient id="l"><stop offset="0" stop-color="#f00"/><stop offset="100%" stop-color="rgb(0,0,255)" stop-opacity=".5"/></linearGradient>
<radialGradient id="r" xlink:href="#l"/><clipPath id="c"><circle cx="30" cy="30" r="28"/></clipPath><filter id="f"><feGaussianBlur stdDeviation="1"/></filter></defs>
<g transform="translate(2,2) rotate(5) scale(.9)" clip-path="url(#c)" opacity="0.9">
<rect id="b" x="4" y="4" width="20" height="12" rx="3" fill="url(#l)"/><use xlink:href="#b" y="20"/>
<path class="a" d="M5 50l9-9H30v5C35 40 40 40 45 45s5 5 9 0Q50 30 45 30t-5-5A5 8 0 1 0 30 20z" fill-rule="evenodd" stroke-dasharray="3 1"/>
<ellipse cx="45" cy="12" rx="8" ry="4" fill="url(#r)" filter="url(#f)"/><polygon points="1,1 9,1 5,8" style="fill:green"/><line x2="9" y2="60" stroke="red"/>
<text x="8" y="60" font-size="9">At <tspan font-weight="bold">7</tspan></text></g></svg>
`

const markdownText = "# Ferry\n\nTimes\n-----\n\nThe *ferry* leaves at **seven**, `sharp` &amp; ~~late~~ \\* Zoé.  \n" +
	"See [fares](fares.md \"Fares\"), [the pier][p], ![a map](map.png) and <b>this</b>.[^1]\n\n" +
	"> Fog:\n> - wait\n>   1. listen\n>   2. _sail_\n\n* [x] tickets\n* horses\n\n```text\nfenced\n```\n\n    indented\n\n" +
	"| Out | Back |\n|:--|--:|\n| 7 | 9 |\n\n***\n\n<div>\nblock\n</div>\n\n[p]: #pier 'Pier'\n[^1]: A note.\n"

const rtfText = `{\rtf1\ansi\ansicpg1252\deff0\uc1{\fonttbl{\f0\froman\fcharset0 Times;}{\f1\fswiss\fprq2 Arial;}{\f2\ftech\fcharset2 Symbol;}}
{\colortbl;\red255\green0\blue0;\red0\green0\blue255;}{\stylesheet{\s0 Normal;}{\s1\sbasedon0\b\fs32 heading 1;}}
{\info{\title Ferry}{\author Zoe}{\creatim\yr2020\mo1\dy2\hr3\min4}}{\*\generator Writer;}\paperw9000\margl720
{\header\pard top\par}\pard\s1\qc\b\fs32 Ferry\b0\par
\pard\plain\li360\fi-360\sa120\tx720\f1\cf1 At {\i seven}, {\ul Zo\'e9} \u9786? {\super 1}{\strike\cb2 late}\tab\emdash\~\{x\}\line{\f2 a}
{\field{\*\fldinst HYPERLINK \\l "top"}{\fldrslt up}}{\footnote\pard a note}{\*\bkmkstart top}{\*\bkmkend top}\par
\trowd\trgaph70\clbrdrt\brdrs\cellx1500\cellx3000\pard\intbl 7\cell 9\cell\row
\pard{\pntext\bullet\tab}one\par{\pict\wmetafile8\picw1\pich1 0100090000030c0000000000030000000000030000000000}\page}
`

const postScriptText = `%!PS-Adobe-3.0 EPSF-3.0
%%BoundingBox: 0 0 64 64
%%Title: (Ferry)
%%Pages: 1
%%EndComments
/box { 2 dict begin /y exch def /x exch def newpath x y moveto 9 0 rlineto 0 9 rlineto closepath end } bind def
%%Page: 1 1
gsave 2 2 translate 5 rotate 1 0 0 setrgbcolor 0 12 36 { dup 2 mod 0 eq { 4 box fill } { pop } ifelse } for
[3 1] 0 setdash 30 30 12 0 270 arc 40 40 50 50 60 30 curveto stroke grestore
/Helvetica findfont 9 scalefont setfont 4 50 moveto (At \(7\)) show 16#2a 3 string cvs show
gsave 8 8 scale 2 2 8 [2 0 0 2 0 0] { <00ff8040> } image grestore
showpage
%%EOF
`

const cssText = `@charset "utf-8";
/* a comment */
:root { --gap: 1.5em }
h1, a[href^="#"]:hover > .late::before, #top + li:nth-child(2n+1) { color: #08c !important; content: "\263A"; margin: -1px calc(var(--gap) * 2) 0 10% }
@media screen and (max-width: 600px) { p { background: url(ferry.png) rgba(0, 0, 0, .5); font: italic 12px/1.2 "Times", serif } }
@keyframes sail { from { transform: rotate(0deg) } to { transform: rotate(9deg) } }
`
