# Makes a small valid input of each kind in made/KIND. A kind whose tool is missing is left out.
rm -rf made && mkdir -p made/parts/notes && cd made/parts || exit

# seed KIND COMMAND... takes a command that writes the file seed.KIND, or prints the seed.
seed() {
	kind=$1
	shift
	if "$@" >printed 2>errors; then
		mkdir "../$kind"
		if [ -e "seed.$kind" ]; then mv "seed.$kind" "../$kind/seed"; else mv printed "../$kind/seed"; fi
	else
		echo "no $kind seed: $(head -n 1 errors)"
	fi
}

seq 1 40 | sed 's/.*/line & of the notes/' >notes/first
echo second >notes/second
perl -e 'print "P6\n16 16\n255\n", map { chr($_ * 7 % 256) } 1 .. 768' >picture.ppm
perl -e 'print pack "a4 V a8 V v v V V v v a4 V s<*", "RIFF", 548, "WAVEfmt ", 16, 1, 1, 8000, 16000, 2, 16, "data", 512, map { 9000 * sin($_ / 5) } 1 .. 256' >tone.wav

seed settings printf '[shop]\nname="Corner shop"\nopen=9\n# on weekdays\nprices=1,22,333\n'
seed php printf '%s\n' '<?php' 'class Cart { private array $items = [];' 'function add(string $k, int $n = 1): static { $this->items[$k] ??= $n; return $this; } }' 'foreach ([1, 2.5, "a$b"] as $i => $v) { echo match ($i) { 0 => 1, default => "x" }; }'
seed rb printf '%s\n' 'class Cart < Struct.new(:items)' '  def total(tax = 0.2) = items.sum { |k, v| v * (1 + tax) }' 'end' 'puts "#{1 + 2}" if /a+b/ =~ %q(aab)'
seed lua printf '%s\n' 'local t = {1, 2.5, k = "v"}' 'for i, v in ipairs(t) do if v > 1 then print(i .. v) else goto done end end' '::done:: return function(...) return #t // 2 end'
seed sh printf '%s\n' 'for f in a "b c" $(ls); do' 'case ${f%.*} in a|b) echo $((1 + 2)) >&2 ;; *) [[ -f $f ]] && cat <<EOF ;; esac' 'text $f' 'EOF' 'done'
seed ps printf '%s\n' '%!PS' '/square { dup mul } def' 'newpath 10 10 moveto 5 square 40 lineto 30 30 9 0 180 arc closepath 0.5 setgray fill showpage'
seed gz gzip -nc notes/first
seed bz2 bzip2 -c notes/first
seed xz xz -0 -c notes/first
seed zst zstd -c notes/first
seed br brotli -c notes/first
seed tar tar -b 1 -cf - notes
seed 7z "$(command -v 7z)" a seed.7z notes
seed zip "$(command -v 7z)" a -tzip seed.zip notes
seed wav cat tone.wav
seed flac flac --no-padding -c tone.wav
seed tiff ppm2tiff -c lzw picture.ppm seed.tiff
seed jpg cjpeg picture.ppm
seed pdf gs -q -dBATCH -dNOPAUSE -sDEVICE=pdfwrite -dEmbedAllFonts=false -dCompatibilityLevel=1.2 -sOutputFile=seed.pdf -c '/Courier 12 selectfont 10 10 moveto (Some text) show showpage'
seed der openssl req -x509 -newkey ed25519 -nodes -keyout key -subj /CN=example -outform der
seed db sqlite3 seed.db "pragma page_size = 512; create table stock (name text primary key, count int); insert into stock values ('nails', 40), ('glue', 2)"
cd .. && rm -r parts
