// Package calls finds out by experiment how a library is called, and tells its bugs from our misuse of it.
//
// Discover looks for the functions whose coverage or comparisons depend on the data that they are given. One that takes
// an object gets that of each likely maker. If it still ignores the data, one call is tried after it, perhaps with a
// second object, and one before. The best have their numbers tuned to the samples, and gain their set-up, a test of their
// result, and their further steps, with the loops and the sizes of buffers that those need. Then come the calls that do
// most with what they return, the options that let damaged data in, and the calls that free it.
//
// A Grower goes on from there. Explore tries each function once on each source of objects, and Grow changes the queue's
// entries by one call or argument at a time. A find is queued with the core of its list if that is new too, and else with
// the calls that it needs. So most mutants only parse, and the campaign runs each list on the others' data as a Crossing.
//
// The API's types say which arguments are worth trying, and a run decides among those. Where the types are guesses, the
// functions' names keep an object from a function that is meant for another kind, and so does the checked build.
//
// No list is made that breaks a rule which can be seen in advance: it passes no null where that crashes, keeps an
// unchecked index below a count, asks a value's kind before it calls a function for one kind, uses no failed result, and
// frees last. A Vetter changes one thing at a time in a list that has crashed, to see whether the list is to blame after all.
// It weighs how the crash shows, what the library's getters say of the object, and what the queue's data and the crash's
// own, with a byte changed, do in the same call. A call that crashes as soon as it is added goes to the Vetter too.
// In a large library with guessed types the burden is the other way round: a crash needs evidence that its calls suit their objects.
//
// Chen et al., "Hopper: Interpretative Fuzzing for Libraries", and Sherman and Nagy, "No Harness, No Problem", do much the same from headers.
package calls
