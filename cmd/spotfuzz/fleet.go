package main

import (
	"context"
	"net"

	"github.com/spf13/cobra"

	"spotfuzz/internal/campaign"
	"spotfuzz/internal/output/metrics"
	"spotfuzz/internal/store/fleet"
	"spotfuzz/internal/store/workspace"
)

// outposts are a campaign's ties to other machines.
type outposts struct {
	syncURL, metricsAddress string

	bucket   *fleet.Bucket
	listener net.Listener
}

func outpostFlags(cmd *cobra.Command) *outposts {
	o := new(outposts)
	cmd.Flags().StringVar(&o.syncURL, "sync", "", "share inputs, bugs and statistics through s3://BUCKET/PREFIX at this `URL`")
	cmd.Flags().StringVar(&o.metricsAddress, "metrics", "", "serve Prometheus metrics at this `address`: a port on loopback, or HOST:PORT")
	return o
}

// open refuses a wrong bucket or port. Call it before the program first runs,
// so that the program never sees the store's credentials.
func (o *outposts) open(ctx context.Context) (err error) {
	if o.syncURL != "" {
		if o.bucket, err = fleet.Open(o.syncURL); err != nil {
			return err
		}
		if err := o.bucket.Check(ctx); err != nil {
			return err
		}
	}
	if o.metricsAddress != "" {
		if o.listener, err = metrics.Listen(o.metricsAddress); err != nil {
			return err
		}
		notef("metrics are at http://%s/metrics", o.listener.Addr())
	}
	return nil
}

// newCampaign is campaign.New with the outposts attached. Call stop once it has run.
func (o *outposts) newCampaign(config campaign.Config) (c *campaign.Campaign, stop func(), err error) {
	var syncer *fleet.Syncer
	if o.bucket != nil {
		if syncer, err = fleet.NewSyncer(o.bucket, config.Instance, config.Notify); err != nil {
			return nil, nil, err
		}
		config.Sources = append(config.Sources, syncer)
	}
	if c, err = campaign.New(config); err != nil {
		return nil, nil, err
	}
	if o.listener != nil {
		go metrics.Serve(o.listener, c.Status)
	}
	if syncer == nil {
		return c, func() {}, nil
	}
	return c, syncer.Start(c), nil
}

func fleetViewFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("sync", "", "read the fleet from this s3:// `URL` now (default: as last seen from the workspace)")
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
