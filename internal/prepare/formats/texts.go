package formats

import "encoding/base64"

const jsonText = `{
  "name": "Ferry \"Zoé\"\n\t\\ \/ \u00e9 \ud83d\ude00",
  "times": [7, 9.5, -1, 0, 1.5e3, 2E-2, 12345678901234567890],
  "open": true, "late": false, "pilot": null,
  "piers": [{"id": 1, "tags": ["near", ""], "at": {"x": -0.25}}, {}, [[]]]
}
`

const yamlText = `%YAML 1.1
---
# a comment
name: Ferry Zoé
base: &base {open: true, pilot: ~, fare: 2.5e0}
trips:
  - <<: *base
    at: 2020-01-02T03:04:06Z
    seats: [0x1f, -7, .inf, 'it''s', "a\tb\u00e9"]
  - - nested
    - !!str 9
? complex key
: !!binary aGk=
notice: |+
  kept
    as is
folded: >-
  one
  line
...
`

const tomlText = `# a comment
name = "Ferry \"Zo\u00e9\"\n"
path = 'a\b'
notice = """
one \
  line"""
raw = '''as is'''

[times.summer]
open = true
seats = [1_000, 0x1f, 0o7, 0b1, -2]
fare = { adult = 2.5e0, "horse".half = inf }
first = 2020-01-02T03:04:06.5+01:00
day = 2020-01-02
at = 07:00:00

[[piers]]
id = 1
[[piers]]
tags = [["near"], []]
`

const iniText = `; a comment
[general]
name = Ferry
open=true
seats = 120
fare = 2.50

# another
[pier.near]
title = "The near pier"
sides = left, right
empty =
colour: 0x1f
`

const csvText = "id,name,fare,day,open\r\n1,Ferry,2.50,2020-01-02,true\r\n2,\"Zoé, \"\"pilot\"\"\",-1e3,,false\r\n3,\"two\nlines\",0,2020-12-31,\r\n"

const scriptText = `// a comment
var times = [7, 9.5, 0x1f], pier = { name: "near\n", 'open': true, pilot: null };
function fare(n, half) { if (n <= 1 || half) return 1; else return n * fare(n - 1) % 7; }
for (var i = 0; i < times.length; i++) { pier["t" + i] = fare(3) << 1; }
for (var key in pier) switch (typeof pier[key]) { case "string": continue; default: break; }
try { throw new Error("fog"); } catch (e) { pier.why = e.message.replace(/f(o+)[a-z]/g, "$1"); } finally { i = i ? -i : ~i; }
JSON.stringify(times.map(function (t) { return Math.floor(t); }).sort());
`

const sqlText = `-- a comment
CREATE TABLE trips (id INTEGER PRIMARY KEY, pier VARCHAR(9) NOT NULL DEFAULT 'near', fare REAL CHECK (fare >= 0));
CREATE INDEX by_pier ON trips (pier);
BEGIN;
INSERT INTO trips VALUES (1, 'near', 2.5), (2, 'it''s far', NULL);
UPDATE trips SET fare = fare * 2 + 1 WHERE pier LIKE 'n%' OR id IN (2, 3);
COMMIT;
WITH t AS (SELECT * FROM trips) SELECT a.pier, COUNT(*), CASE WHEN MAX(b.fare) IS NULL THEN 0 ELSE 1 END
  FROM t a LEFT JOIN trips b ON a.id = b.id GROUP BY a.pier HAVING COUNT(*) > 0 ORDER BY 1 DESC LIMIT 5;
`

const calendarText = `BEGIN:VCALENDAR
VERSION:2.0
PRODID:-//Writer//EN
BEGIN:VEVENT
UID:1
DTSTAMP:20200102T030406Z
DTSTART;VALUE=DATE-TIME:20200102T070000
DURATION:PT2H
RRULE:FREQ=WEEKLY;COUNT=3;BYDAY=MO,TH
SUMMARY;LANGUAGE=en:Ferry\, early
DESCRIPTION:One\nfolded
  line
GEO:51.5;-0.1
BEGIN:VALARM
ACTION:DISPLAY
DESCRIPTION:Go
TRIGGER:-PT15M
END:VALARM
END:VEVENT
END:VCALENDAR
`

const httpText = `POST /book/trip?at=7&who=Zo%C3%A9 HTTP/1.1
Host: localhost
Accept: text/html, */*;q=0.8
Cookie: seat=12; side=far
Range: bytes=0-99
Content-Type: application/x-www-form-urlencoded
Content-Length: 16

seats=2&note=a+b`

// mail has no recipient, so that a mailer which is given it sends nothing.
func mail() string {
	return crlf(`Received: from pier by ferry; Thu, 2 Jan 2020 03:04:06 +0000
From: =?UTF-8?Q?Zo=C3=A9?= <zoe@ferry.invalid> (pilot)
To: crew:;
Subject: =?UTF-8?B?RmVycnk=?= times,
 folded
Date: Thu, 2 Jan 2020 03:04:06 +0100
Message-ID: <1@ferry.invalid>
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary="outer"

--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

At seven, Zo=E9 =
sails.
--inner
Content-Type: text/html; charset=utf-8

<p>At <b>seven</b></p>
--inner--
--outer
Content-Type: application/octet-stream; name="note.txt"
Content-Disposition: attachment; filename*=UTF-8''not%C3%A9.txt
Content-Transfer-Encoding: base64

` + base64.StdEncoding.EncodeToString([]byte(note)) + `
--outer--
`)
}
