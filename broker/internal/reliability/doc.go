// Package reliability holds only tests. They put a real broker, over real sockets and
// files, through retention, full disks, damage, backups and bad input.
package reliability
