package breakout

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
)

// A name in a zip archive is stored twice and moves offsets, and one in a tar archive has an octal checksum. So these are written anew.

func isArchive(data []byte) bool {
	_, notTar := tar.NewReader(bytes.NewReader(data)).Next()
	return notTar == nil || bytes.HasPrefix(data, []byte("PK\x03\x04"))
}

// renaming is the change to the first entry whose name ends in old.
type renaming struct {
	old, new string
	// link, if set, is the target of a symbolic link that comes before the entry, which then lies below it.
	link string
	done bool
}

// of returns an entry's name, and whether the link is to be written first.
func (r *renaming) of(name string) (_ string, afterLink bool) {
	start, isIt := strings.CutSuffix(strings.TrimSuffix(name, "/"), r.old)
	if r.done || !isIt {
		return name, false
	}
	if r.done = true; r.link != "" {
		start = probe + "/"
	}
	return start + r.new + name[len(strings.TrimSuffix(name, "/")):], r.link != ""
}

// repacking takes the link of a renaming.
func repacking(link string) way {
	return way{isForFields: true, isWhole: true, change: func(data []byte, p Place, e edit) []byte {
		r := &renaming{old: string(data[p.From:p.To]), new: string(e.apply(data[:p.To])[p.From:]), link: link}
		var packed bytes.Buffer
		repack := repackTar
		if bytes.HasPrefix(data, []byte("PK")) {
			repack = repackZip
		}
		if repack(&packed, data, r) != nil || !r.done {
			return nil
		}
		return packed.Bytes()
	}}
}

func repackTar(to io.Writer, data []byte, r *renaming) error {
	from, w := tar.NewReader(bytes.NewReader(data)), tar.NewWriter(to)
	for {
		h, err := from.Next()
		if err == io.EOF {
			return w.Close()
		} else if err != nil {
			return err
		}
		var afterLink bool
		if h.Name, afterLink = r.of(h.Name); afterLink {
			err = w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: probe, Linkname: r.link, Mode: 0o777, ModTime: h.ModTime, Format: h.Format})
		}
		err = errors.Join(err, w.WriteHeader(h))
		_, failed := io.Copy(w, io.LimitReader(from, int64(len(data)))) // a sparse file may claim any size
		if err := errors.Join(err, failed); err != nil {
			return err
		}
	}
}

func repackZip(to io.Writer, data []byte, r *renaming) error {
	from, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	w := zip.NewWriter(to)
	for _, file := range from.File {
		var afterLink bool
		if file.Name, afterLink = r.of(file.Name); afterLink {
			err = writeZipLink(w, r.link)
		}
		if err := errors.Join(err, w.Copy(file)); err != nil {
			return err
		}
	}
	return w.Close()
}

// writeZipLink puts the sizes in the header, where an unpacker that reads a stream needs them.
func writeZipLink(w *zip.Writer, target string) error {
	size := uint64(len(target))
	h := &zip.FileHeader{Name: probe, CRC32: crc32.ChecksumIEEE([]byte(target)), CompressedSize64: size, UncompressedSize64: size}
	h.SetMode(fs.ModeSymlink | 0o777)
	contents, err := w.CreateRaw(h)
	if err == nil {
		_, err = io.WriteString(contents, target)
	}
	return err
}
