# Programs that read formats with sizes, checksums and compression, each from one small seed.
# On Debian they need: pngcheck openssl poppler-utils netpbm unzip sqlite3
version: 1
targets:
  # The search was tuned on these three.
  - command: pngcheck -7 -v @@
    seeds: seeds/png

  - command: openssl x509 -inform DER -noout -text -in @@
    seeds: seeds/der
    libs: [libcrypto]

  - command: pdftotext @@ -
    seeds: seeds/pdf
    libs: [libpoppler]

  # It was not tuned on these.
  - command: pngtopam -verbose @@
    seeds: seeds/png
    libs: [libpng16]

  # Without -P, unzip asks the terminal for a password.
  - command: unzip -P none -t @@
    seeds: seeds/zip

  # -safe keeps SQL in the database from touching other files.
  - command: sqlite3 -safe -readonly -init /dev/null @@ 'pragma integrity_check; select * from t order by name'
    seeds: seeds/sqlite
    libs: [libsqlite3]
