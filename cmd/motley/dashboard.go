package main

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/motley/motley/internal/api"
	"github.com/motley/motley/internal/auth"
	"github.com/motley/motley/manager/dashboard"
)

func dashboardCommand() *cobra.Command {
	var port int
	var noBrowser bool
	cmd := clusterCommand("dashboard", "Open the cluster's dashboard in a browser, signed in", func(ctx context.Context, s *session, _ []string) error {
		if _, err := s.WhoAmI(ctx); err != nil {
			return err
		}
		text, _ := configuredToken() // which has just worked
		token, _ := auth.ParseToken(text)
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return err
		}
		s.say("serving the dashboard of %s until Ctrl-C; each link signs in one browser", s.token.Addresses[0])
		return dashboard.Proxy(ctx, listener, api.NewConn(token), func(link string) {
			if fmt.Println(link); !noBrowser {
				noBrowser = true
				go browse(ctx, link)
			}
		})
	})
	cmd.Flags().Var(countFlag{&port, 65535}, "port", "listen on `N` of 127.0.0.1, as for ssh -L (default a free one)")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}

// browse does what it can. The link has been printed too.
func browse(ctx context.Context, link string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	_ = exec.CommandContext(context.WithoutCancel(ctx), opener, link).Run()
}
