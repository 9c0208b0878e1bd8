package main

import (
	"github.com/spf13/pflag"

	"spotfuzz/internal/prepare"
)

// addConditions adds the flags that say how the program runs.
func addConditions(flags *pflag.FlagSet) *prepare.Conditions {
	c := &prepare.Conditions{Typed: flags.Changed}
	p := &c.Given.Program
	flags.StringVarP(&c.Timeout, "timeout", "t", "", "time-out of one run, in `ms` (default: from the seeds)")
	flags.StringVarP(&c.Memory, "memory", "m", "", "the limit on the program's address space, in `MB` or as 2G, or none (default: 4G really used)")
	flags.StringVarP(&p.InputPath, "input-file", "f", "", "the fixed `path` at which the program reads its input")
	flags.StringVarP(&p.InputExt, "extension", "e", "", "the `extension` of the file that replaces @@")
	flags.BoolVar(&p.InputArg, "input-arg", false, "@@ stands for the input's bytes, up to a NUL, and not for its path")
	flags.BoolVar(&p.CGI, "cgi", false, "the input is an HTTP request, given to the program in CGI's variables and on stdin")
	flags.StringSliceVar(&p.Vary, "vary", nil, "also fuzz this `list` of options, env, faults (failed calls) and threads (their order), or all")
	flags.StringVar(&c.Given.Port, "port", "", "the `socket` of a server or a client, as [tcp:|udp:|unix:]WHERE, inetd or systemd (default: the first that it waits on)")
	flags.StringVar(&c.Split, "split", "", "`where` to cut a plain file into messages: line, blank-line or none (default: line for text)")
	flags.BoolVar(&c.NoTLS, "no-tls", false, "send the input as it is, to fuzz a TLS handshake itself")
	flags.StringVar(&p.TLSCert, "tls-cert", "", "the PEM `file` of a certificate to show a program that checks its peer")
	flags.StringVar(&p.TLSKey, "tls-key", "", "the PEM `file` of its key (default: the same file)")
	flags.StringArrayVar(&c.Env, "env", nil, "set `KEY[=VALUE]` for the program; with no value, pass ours on")
	flags.StringArrayVar(&c.Preload, "preload", nil, "load a `library` into the program alone, as AFL_PRELOAD does")
	flags.IntVar(&p.CrashExitCode, "crash-exit-code", 0, "count this exit `code` as a crash")
	flags.BoolVar(&p.HeapCheck, "heap-check", false, "check every access: catch overflows, use after free and uninitialised memory")
	flags.StringVar(&c.Given.Rewrite.Allocator, "allocator", "", allocatorUsage)
	flags.StringArrayVar(&p.AllowWrite, "allow-write", nil, "let the program write below this `folder`")
	flags.BoolVar(&p.NoSandbox, "no-sandbox", false, "run the program uncontained")
	flags.StringVar(&p.Sysroot, "sysroot", "", sysrootUsage)
	flags.StringVar(&c.Given.Entry, "entry", "", "start each run at this `place`, as [MODULE+]NAME or 0xADDR (default: just before the input is read)")
	flags.StringVar(&c.Given.Exit, "exit", "", "end each run at this `place`")
	flags.StringVar(&p.Calls, "call", "", "make these `calls` into a library, as in 'h = load(data, size); walk(h)' (default: find them)")
	flags.StringArrayVar(&c.Given.Headers, "header", nil, "take a library's types from this C header `file`, or look for included ones in this folder; repeatable")
	flags.StringVar(&c.Given.Client, "client", "", "start from the calls that this `command` makes into a library, as in 'viewer @@'")
	flags.StringVar(&c.Given.Function, "function", "", "fuzz the (data, size) function at this `place`")
	flags.IntVar(&c.Given.DataArg, "data-arg", 0, "which argument of the function is the buffer, from 1 (default 1)")
	flags.IntVar(&c.Given.SizeArg, "size-arg", 0, "which argument of the function is the length (default 2)")
	return c
}
