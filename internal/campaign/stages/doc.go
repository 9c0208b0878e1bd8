// Package stages is the work that a worker does on one turn of one seed. Its Pipeline
// passes each turn through the Table.
//
// The Table gives each stage's share of the time. A stage that searches earns up to a quarter, by its
// part of the recent finds, of which a new edge counts four times a new hit count. It gets at
// least 0.5%, more in a young campaign, and a fifth once no stage finds anything.
//
//	remember     saves what has been learned, for a resumed campaign
//	inherit      gives a seed the fields of its nearest studied ancestor
//	sync         runs other campaigns' finds
//	aim          looks for an arrival at --target
//	profile      makes timed runs for the hot-spot model; one costs about 100 ordinary runs
//	files        adds the files that the program looks for beside its input
//	inject       tries to break out of the commands and paths that a seed reaches
//	learn        finds fields and encoded spans
//	trim         shortens a seed
//	custom       runs a custom mutator's mutants, as many as havoc's
//	dialog       binds values from replies, and tries the other connections that a seed suggests
//	replies      takes tokens from a server's replies
//	solve        replaces operands that stand in the input
//	deaf         ends the turn if options keep the program from looking at its data
//	settings     learns and changes options and variables, which all others leave alone
//	explore      tries each of a library's functions on each object that its data gives
//	calls        adds calls to a library's lists, and changes their arguments
//	cross        runs each of those lists with the queue's other data
//	invert       solves operands that are computed from it
//	records      resizes, repeats, deletes, exchanges and invents records
//	unpack       is havoc inside an encoded span
//	checksum     runs mutants whose checksum only the program can compute
//	faults       makes each new call fail, and then calls at random
//	costs        repeats spans, and grows those whose time, memory or stack outgrows them
//	near         repeats spans and changes bytes that bring an access nearer to its block's end
//	climb        seeks costs for most of -p slow, and seeks the mutant that does most work
//	neighbours   is havoc on the first crash of each bug
//	walk         is AFL's deterministic steps, on favored seeds
//	grammar      mutates by the user's grammar
//	threads      switches threads at each point of a seed, and then at a few
//	request      mutates the fields of a CGI program's request
//	peers        changes connections at random: more clients, closes and resets
//	text         mutates by learned syntax
//	havoc        stacks random changes, at first near the bytes that made the seed new
//	full_path    repeats a batch without shortcuts
//	splice       is havoc on two seeds joined
//	heap         examines uninitialised reads, or uses guard pages
//	repeats      confirms crashes on new paths, at places that have crashed before
//	rereads      examines uninitialised reads at places that have been examined before
//	checked      runs each seed, and then mutants, on the checked build
//	panics       has the original judge runs that panic
//	hangs        gives time-outs a full second
//	check        repeats snapshot runs under fork
//	original     compares each queue entry with the original program
//	diverged     runs on the original the mutants of a seed that differed there
//	slow         solves and mutates entries that pass the time-out
//
// A stage marked "waits" starts once 10,000 of havoc's runs find under two new edges, or after a
// minute. Under the default schedule the first 16 seed files then get a turn each, and one turn in
// 32 after that, since they are valid where most mutants are not. The "exhausted" shares apply when
// nothing has been found in the campaign's second half, or for ten minutes.
//
// # Parts
//
// A stage works on the parts of an input, and never asks what they are. Havoc changes a few parts, or
// their list. A Mutator, such as a grammar, gets the bytes of one part at a time. Fields are learned and
// mended for each part. The solver sees the bytes of all parts end to end, so one log serves them all.
package stages
