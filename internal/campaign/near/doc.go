// Package near steers toward overflows that no new edge announces. It runs nothing itself, but asks a Lab.
//
// A measured run tells how far each load, store or call has gone in the blocks of each size. What lies between that
// and either end of the block is its room. A Search makes small changes to a seed, and follows those that change a room:
//
//   - If repeating a span takes some away, the line through two runs gives the number of repeats that leaves none.
//     On the stack and among global variables no end is known, so the repeats multiply while the access moves on.
//   - If changing bytes does, a descent gives each byte around them the value that leaves least. It goes on for as long
//     as that pays, so it works through a sum of thousands of bytes, and soon gives up on a single field.
//
// An input that has left less room than any before is a start for both again. None is queued, since it is no
// better a parent for havoc. An access that has come to nothing is followed ever less often.
//
// An edge's exact count can stand in for an access with no known end. That finds the tables which the gauged build
// does not see: a guest's, those that are moved as they grow, and the variables of a program at a fixed address.
package near
