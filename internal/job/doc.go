// Package job is what each command does once its flags are read. It is where the
// wings meet: a job opens a prepared program, hands it to a campaign or to triage,
// and shows the outcome.
package job
