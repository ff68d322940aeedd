// Package deploy holds the image, the compose file, a workflow and a systemd unit. Its only Go code is their tests.
package deploy
