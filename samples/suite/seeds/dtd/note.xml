<?xml version="1.0"?>
<!DOCTYPE note [
<!ELEMENT note (to+, body?)>
<!ELEMENT to (#PCDATA)>
<!ELEMENT body (#PCDATA|to)*>
<!ATTLIST to id ID #REQUIRED>
<!ENTITY who "Ann">
]>
<note><to id="a">&who;</to><body>Hello</body></note>
