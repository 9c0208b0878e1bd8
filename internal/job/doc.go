// Package job does each command's work once its flags are read: it opens a
// prepared program, hands it to a campaign or to triage, and shows the outcome.
package job
