package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"spotfuzz/internal/store/workspace"
)

const (
	// The pause between rounds is a tenth of the session's age, within these
	// bounds: finds come fast at first, and requests cost money for weeks.
	shortestPause, longestPause = time.Second, time.Minute
	// lastRound is how long an ending campaign waits to hand over its last finds.
	lastRound = 20 * time.Second
	// logLength is the most hashes in one log object, and so the most uploads
	// that others must wait for.
	logLength = 500
)

// Campaign is the local side of a sync.
type Campaign interface {
	Progress() Progress
	// Queued returns the paths of the queue's entries from the n-th on.
	Queued(n int) []string
	// Bugs returns a crash of each bug.
	Bugs() map[string]workspace.Entry
}

// Progress is what the fleet is told of a campaign.
type Progress struct {
	Program       string
	Elapsed       time.Duration
	Execs         uint64
	ExecsPerSec   float64
	Edges, Corpus int
}

// Syncer keeps one campaign in step with a fleet. It stores nothing of its
// own: each session learns from the logs what the store has.
type Syncer struct {
	bucket   *Bucket
	instance workspace.Instance
	notify   func(message string)
	inbox    inbox

	// Only the goroutine of the rounds uses these.
	local     Campaign
	session   string
	self      Member
	roster    roster
	stored    map[string]bool // hashes that some log names
	indexed   int             // queue entries seen so far
	unsent    []upload
	logNumber int
	bugs      map[string]bool // seen so far
	// uploaded holds the inputs that have been put, until a log names them.
	uploaded sync.Map
	trouble  string // the advice last given, while rounds fail
}

// upload is a local input that the store may lack.
type upload struct {
	path, hash string
	bug        *Bug // if it is a crash
}

// NewSyncer prepares to sync the campaign in an instance. Notify is told of outages.
func NewSyncer(bucket *Bucket, in workspace.Instance, notify func(message string)) (*Syncer, error) {
	host, err := os.Hostname()
	return &Syncer{
		bucket: bucket, instance: in, notify: notify, inbox: inbox{seen: map[string]bool{}},
		session: strings.ToLower(rand.Text()),
		self:    Member{Name: host + "/" + in.Name, Campaign: hashOf([]byte(in.Dir))[:8], Bugs: []Bug{}},
		roster:  roster{}, stored: map[string]bool{}, bugs: map[string]bool{},
	}, err
}

func hashOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Start syncs in the background. Call stop when the campaign has ended.
func (s *Syncer) Start(local Campaign) (stop func()) {
	s.local = local
	ctx, cancel := context.WithCancel(context.Background())
	done, started := make(chan struct{}), time.Now()
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(min(max(time.Since(started)/10, shortestPause), longestPause)):
			}
			if err := s.round(ctx, true); ctx.Err() == nil {
				s.tell(err)
			}
		}
	}()
	return func() {
		cancel()
		<-done
		ctx, cancel := context.WithTimeout(context.Background(), lastRound)
		defer cancel()
		err := s.round(ctx, false)
		// A server error may pass, so the round is retried until the time is up.
		for minio.ToErrorResponse(err).StatusCode >= http.StatusInternalServerError && ctx.Err() == nil {
			err = s.round(ctx, false)
		}
		if err != nil {
			s.note("the last finds have not reached %s (%v); they are kept here, and go out when the campaign is resumed", s.bucket.url, err)
		}
	}
}

func (s *Syncer) note(format string, args ...any) { s.notify(fmt.Sprintf(format, args...)) }

// tell notifies the user when syncing starts to fail, fails in another way, or recovers.
func (s *Syncer) tell(err error) {
	if region := s.bucket.movedTo.Swap(nil); region != nil {
		s.note("%s is in the region %s; syncing goes there", s.bucket.url, *region)
	}
	trouble := ""
	if err != nil {
		trouble = cmp.Or(refusal(err), "syncing will catch up")
	}
	switch {
	case trouble == s.trouble:
	case err == nil:
		s.note("syncing through %s again", s.bucket.url)
	case errors.Is(err, errReadOnly):
		s.note("cannot write to %s (%v); the fleet's finds still come in; %s", s.bucket.url, err, trouble)
	case refusal(err) != "":
		s.note("cannot sync through %s (%v); fuzzing goes on; %s", s.bucket.url, err, trouble)
	default:
		s.note("cannot sync through %s (%v); fuzzing goes on, and %s", s.bucket.url, err, trouble)
	}
	s.trouble = trouble
}

// round exchanges what is new. What fails is left for the next round.
func (s *Syncer) round(ctx context.Context, running bool) error {
	s.index()
	if err := s.roster.refresh(ctx, s.bucket); err != nil {
		return err
	}
	// Reading logs and uploading are both tried, even if the other fails.
	logErr := s.readLogs(ctx)
	var publishErr error
	for len(s.unsent) > 0 && publishErr == nil {
		publishErr = s.publish(ctx)
	}
	return cmp.Or(publishErr, s.announce(ctx, running), logErr)
}

// index takes note of the campaign's new inputs and bugs.
func (s *Syncer) index() {
	add := func(path string, bug *Bug) {
		data, err := os.ReadFile(path)
		if err != nil {
			return // the user has deleted it
		}
		hash := hashOf(data)
		s.inbox.have(hash)
		s.unsent = append(s.unsent, upload{path, hash, bug})
	}
	bugs := s.local.Bugs()
	for _, id := range slices.Sorted(maps.Keys(bugs)) {
		if crash := bugs[id]; !s.bugs[id] && crash.Peer != PeerName {
			add(crash.Path, &Bug{ID: id, Signal: crash.Signal, FoundBy: s.self.Name})
		}
		s.bugs[id] = true
	}
	for _, path := range s.local.Queued(s.indexed) {
		add(path, nil)
		s.indexed++
	}
}

// readLogs asks for the inputs that others have added.
func (s *Syncer) readLogs(ctx context.Context) (err error) {
	for name, other := range s.roster {
		if name != s.session && other.logsRead < other.Logged {
			err = errors.Join(err, s.readLog(ctx, logsDir+name+"/", other))
		}
	}
	return err
}

func (s *Syncer) readLog(ctx context.Context, dir string, other *session) error {
	objects, err := s.bucket.list(ctx, dir, other.lastLog)
	for _, o := range objects {
		number, err := strconv.Atoi(o.name)
		if err != nil {
			continue
		}
		text, err := s.bucket.get(ctx, dir+o.name)
		if err != nil && !errors.Is(err, errUnusable) {
			return err
		}
		if other.logMisses++; err != nil && other.logMisses < maxMisses {
			return nil // the next round tries again
		}
		other.logMisses = 0
		for hash := range strings.FieldsSeq(string(text)) {
			if len(hash) == 2*sha256.Size && strings.Trim(hash, "0123456789abcdef") == "" {
				s.stored[hash] = true
				s.inbox.want(hash)
			}
		}
		other.logsRead, other.lastLog = number, o.name
	}
	return err
}

// publish uploads the first of the unsent inputs, and then the log that names them.
func (s *Syncer) publish(ctx context.Context) error {
	batch := s.unsent[:min(len(s.unsent), logLength)]
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i := range batch {
		u := &batch[i]
		if _, done := s.uploaded.Load(u.hash); done || s.stored[u.hash] {
			continue
		}
		group.Go(func() error {
			data, err := os.ReadFile(u.path)
			if err != nil {
				u.hash = ""
				return nil // the user has deleted it
			}
			u.hash = hashOf(data) // trimming may have changed it
			if err := s.bucket.put(groupCtx, inputsDir+u.hash, data); err != nil {
				return err
			}
			s.uploaded.Store(u.hash, true)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var log []byte
	for _, u := range batch {
		if u.hash != "" && !s.stored[u.hash] {
			log = fmt.Appendln(log, u.hash)
		}
	}
	if log != nil {
		// A write that seems to fail may have got through and been read, so no number is used twice.
		s.logNumber++
		if err := s.bucket.put(ctx, fmt.Sprintf("%s%s/%010d", logsDir, s.session, s.logNumber), log); err != nil {
			return err
		}
		s.self.Logged = s.logNumber
	}
	for _, u := range batch {
		s.stored[u.hash] = true
		if u.bug != nil {
			u.bug.Input = u.hash
			s.self.Bugs = append(s.self.Bugs, *u.bug)
		}
	}
	s.unsent = s.unsent[len(batch):]
	s.uploaded.Clear()
	return nil
}

// announce tells the fleet how we are, and keeps a view of it for `status`.
func (s *Syncer) announce(ctx context.Context, running bool) error {
	status, m := s.local.Progress(), &s.self
	m.Program, m.Updated, m.Running = status.Program, time.Now().UTC(), running
	m.RunSeconds, m.Execs, m.ExecsPerSec = int(status.Elapsed.Seconds()), status.Execs, status.ExecsPerSec
	m.Edges, m.Corpus = status.Edges, status.Corpus
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	putErr := s.bucket.put(ctx, membersDir+s.session, data)
	s.roster[s.session] = &session{Member: *m}
	if data, err = json.MarshalIndent(s.roster.view(s.bucket.url, m.Updated), "", "  "); err != nil {
		return err
	}
	return cmp.Or(putErr, s.instance.WriteFile("fleet", filepath.Join(s.instance.Dir, viewFile), data))
}
