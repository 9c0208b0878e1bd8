#!/bin/sh
# Makes small, sound inputs with the releases' own encoders.
set -eu
cd "$(dirname "$0")/made"
rm -rf seeds.new seeds
mkdir -p seeds.new out
cd seeds.new
mkdir jasper openjpeg giflib libtiff nasm libsndfile libarchive

# bytes N writes N bytes that are neither constant nor random.
bytes() { LC_ALL=C awk -v n="$1" 'BEGIN { for (i = 0; i < n; i++) printf "%c", 1 + (i * 37 + int(i / 24) * 11) % 120 }'; }
{ printf 'P6\n8 8\n255\n' && bytes 192; } >color.ppm
{ printf 'P5\n8 8\n255\n' && bytes 64; } >grey.pgm

for format in jp2 jpc bmp ras pnm; do
	../jasper/bin/jasper --input color.ppm --output jasper/color.$format --output-format $format
done
../jasper/bin/jasper --input grey.pgm --output jasper/grey.pgx --output-format pgx

{ printf 'P6\n24 24\n255\n' && bytes 1728; } >large.ppm
../openjpeg/bin/opj_compress -n 2 -r 8 -i large.ppm -o openjpeg/color.jp2 >/dev/null
../openjpeg/bin/opj_compress -n 2 -r 8 -t 16,24 -I -SOP -EPH -i large.ppm -o openjpeg/tiles.j2k >/dev/null

../giflib/bin/gifbuild >giflib/small.gif <<'END'
screen width 4
screen height 2
screen colors 4
screen background 0
screen map
	rgb 0 0 0 is a
	rgb 255 0 0 is b
	rgb 0 255 0 is c
	rgb 0 0 255 is d
end
comment
seed
end
image
image bits 4 by 2
abcd
dcba
END

../libtiff/bin/ppm2tiff -c none color.ppm libtiff/plain.tif
../libtiff/bin/ppm2tiff -c packbits grey.pgm libtiff/grey.tif
../libtiff/bin/tiffcp -c lzw:2 -t -w 16 -l 16 libtiff/plain.tif libtiff/tiles.tif
../libtiff/bin/tiffcp -c jpeg -r 16 libtiff/plain.tif libtiff/jpeg.tif

cat >nasm/macros.asm <<'END'
%define twice(x) ((x) * 2)
%macro load 1-2 0
%if %2 > 1
	mov %1, twice(%2)
%endif
%endmacro
%assign i 1
section .text
global start
start:	load eax, 3
%rep 2
	vaddps ymm0, ymm1, [rel table + i * 4]
%endrep
	jmp start
section .data
table:	dd 1.5, 0x10, 'ab'
	times 3 db "x"
END

{ printf '.snd\0\0\0\030\0\0\0\200\0\0\0\003\0\0\037\100\0\0\0\001' && bytes 128; } >libsndfile/sound.au
for format in wav aiff caf voc w64; do
	../libsndfile/bin/sndfile-convert libsndfile/sound.au libsndfile/sound.$format
done

for format in ustar newc zip 7zip mtree; do
	../libarchive/bin/bsdtar -c -b 1 --format $format -f libarchive/$format grey.pgm
done

rm color.ppm large.ppm grey.pgm
cd ..
# opj_decompress takes its output's format from the name.
ln -sf /dev/null out/null.raw
mv seeds.new seeds
