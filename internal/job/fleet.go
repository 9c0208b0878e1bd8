package job

import (
	"context"
	"net"
	"sync/atomic"

	"spotfuzz/internal/campaign"
	"spotfuzz/internal/campaign/finds"
	"spotfuzz/internal/campaign/stats"
	"spotfuzz/internal/output/console"
	"spotfuzz/internal/output/metrics"
	"spotfuzz/internal/store/fleet"
	"spotfuzz/internal/store/workspace"
)

// Outposts are a campaign's ties to other machines.
type Outposts struct {
	SyncURL, MetricsAddress string

	bucket   *fleet.Bucket
	listener net.Listener
	current  atomic.Pointer[campaign.Campaign]
}

// open refuses a wrong bucket or port. Call it before the program first runs,
// so that the program never sees the store's credentials.
func (o *Outposts) open(ctx context.Context) (err error) {
	if o.SyncURL != "" {
		if o.bucket, err = fleet.Open(o.SyncURL); err != nil {
			return err
		}
		if err := o.bucket.Check(ctx); err != nil {
			return err
		}
	}
	if o.MetricsAddress != "" {
		if o.listener, err = metrics.Listen(o.MetricsAddress); err != nil {
			return err
		}
		console.Notef("metrics are at http://%s/metrics", o.listener.Addr())
	}
	return nil
}

// newCampaign is campaign.New with the outposts attached. Call stop once it has run.
func (o *Outposts) newCampaign(config campaign.Config) (c *campaign.Campaign, stop func(), err error) {
	var syncer *fleet.Syncer
	if o.bucket != nil {
		if syncer, err = fleet.NewSyncer(o.bucket, config.Instance, config.Notify); err != nil {
			return nil, nil, err
		}
		config.Sources = append(config.Sources, fleetSource{syncer})
	}
	if c, err = campaign.New(config); err != nil {
		return nil, nil, err
	}
	first := o.current.Swap(c) == nil
	if first && o.listener != nil {
		go metrics.Serve(o.listener, func() stats.Status { return o.current.Load().Status() })
	}
	if syncer == nil {
		return c, func() {}, nil
	}
	return c, syncer.Start(fleetMember{c}), nil
}

// fleetSource is a fleet as a campaign sees it.
type fleetSource struct{ syncer *fleet.Syncer }

func (s fleetSource) Poll() (imports []finds.Import) {
	for _, data := range s.syncer.Poll() {
		imports = append(imports, finds.Import{Peer: fleet.PeerName, Data: data})
	}
	return imports
}

// fleetMember is a campaign as a fleet sees it.
type fleetMember struct{ *campaign.Campaign }

func (m fleetMember) Progress() fleet.Progress {
	s := m.Status()
	return fleet.Progress{Program: s.Target, Elapsed: s.Elapsed, Execs: s.Execs, ExecsPerSec: s.MinuteRate, Edges: s.Edges, Corpus: s.Corpus}
}

// fleetView returns nil if there is no URL and the workspace has never synced.
func fleetView(ctx context.Context, url string, w *workspace.Workspace) (*fleet.View, error) {
	if url == "" {
		instances, err := w.Instances()
		if err != nil {
			return nil, err
		}
		return fleet.LastView(instances)
	}
	bucket, err := fleet.Open(url)
	if err != nil {
		return nil, err
	}
	return bucket.View(ctx)
}
