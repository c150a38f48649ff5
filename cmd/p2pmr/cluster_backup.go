package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/backup"
	"github.com/p2pmr/p2pmr/api/units"
)

func oneBackupFolder(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("`%s` takes one folder of backups, local or s3://", cmd.CommandPath())
	}
	return nil
}

// withBackups opens the folder, and shows the progress of work.
func withBackups(cmd *cobra.Command, where string, create bool, work func(*backup.Folder) (backup.Summary, error)) (backup.Summary, error) {
	folder, err := api.OpenBackups(cmd.Context(), where, create)
	if err != nil {
		return backup.Summary{}, err
	}
	add, stop := showCopying(cmd.Context(), func(context.Context) int64 { return 0 })
	defer stop()
	folder.Progress = add
	return work(folder)
}

// printBackup prints a backup's name, what it holds, and then what was done.
func printBackup(s backup.Summary, asJSON bool, done string) error {
	if len(s.Lost) > 0 {
		fmt.Fprintf(os.Stderr, "warning: this backup lacks %s that the cluster could not give; `p2pmr cluster fsck` names their files\n", counted(len(s.Lost), "block"))
	}
	if asJSON {
		return printJSON(s)
	}
	_, err := fmt.Fprintf(stdout{}, "backup %s (%s, %s, %s) %s\n", s.Name, counted(s.Records, "record"), counted(s.Blocks, "block"), units.Size(s.Bytes).Rounded(), done)
	return err
}

func clusterBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup DEST", Short: "Copy all files, jobs and settings, as of one moment, to a folder or to S3", Args: oneBackupFolder,
		Long: `Copy all files, jobs and settings, as of one moment, to a local folder or to s3://, while the cluster
serves. Only what DEST lacks is copied, so the same command makes the next backup, or resumes one.`,
		Example: "  p2pmr cluster backup /mnt/backups\n  p2pmr cluster backup s3://vault/p2pmr",
	}
	skipLost := cmd.Flags().Bool("skip-lost", false, "leave out blocks that no node can give, and do not fail")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		s, err := withBackups(cmd, args[0], true, func(f *backup.Folder) (backup.Summary, error) { return c.Backup(cmd.Context(), f, *skipLost) })
		if err != nil {
			return err
		}
		return printBackup(s, *asJSON, "is whole; it added "+units.Size(s.NewBytes).Rounded())
	})
	cmd.AddCommand(backupListCommand(), backupVerifyCommand(), backupPruneCommand())
	return cmd
}

func clusterRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore SOURCE", Short: "Fill a new, empty cluster from a backup", Args: oneBackupFolder,
		Long:    "Fill a new, empty cluster of any size from a backup. If it is cut short, the same command goes on.",
		Example: "  p2pmr cluster restore /mnt/backups\n  p2pmr cluster restore s3://vault/p2pmr --backup 20270102T030000.000Z",
	}
	name := cmd.Flags().String("backup", "", "`NAME` of the backup (default: the newest)")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		s, err := withBackups(cmd, args[0], false, func(f *backup.Folder) (backup.Summary, error) { return c.Restore(cmd.Context(), f, *name) })
		if err != nil {
			return err
		}
		return printBackup(s, *asJSON, "is restored")
	})
	return cmd
}

func backupVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify DEST", Short: "Read every byte of a backup, and name its damaged files", Args: oneBackupFolder,
		Example: "  p2pmr cluster backup verify /mnt/backups",
	}
	name := cmd.Flags().String("backup", "", "`NAME` of the backup (default: the newest)")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := withBackups(cmd, args[0], false, func(f *backup.Folder) (backup.Summary, error) { return f.Verify(cmd.Context(), *name) })
		if err != nil {
			return err
		}
		return printBackup(s, *asJSON, "is sound")
	}
	return cmd
}

func backupListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list DEST", Short: "List the backups in a folder, oldest first", Args: oneBackupFolder,
		Example: "  p2pmr cluster backup list /mnt/backups",
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		folder, err := api.OpenBackups(cmd.Context(), args[0], false)
		if err != nil {
			return err
		}
		all, err := folder.List(cmd.Context())
		if *asJSON {
			return errors.Join(printJSON(all), err)
		}
		table := newTable()
		fmt.Fprintln(table, "NAME\tRECORDS\tBLOCKS\tLOST\tSIZE\tADDED")
		for _, s := range all {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%s\t%s\n", s.Name, s.Records, s.Blocks, len(s.Lost), units.Size(s.Bytes).Rounded(), units.Size(s.NewBytes).Rounded())
		}
		return errors.Join(table.Flush(), err)
	}
	return cmd
}

func backupPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "prune DEST --keep N", Short: "Remove all but the newest backups, and what only the others needed", Args: oneBackupFolder,
		Example: "  p2pmr cluster backup prune /mnt/backups --keep 7",
	}
	keep := cmd.Flags().Int("keep", 0, "keep the newest `N` backups")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *keep < 1 {
			return api.Usagef("say with --keep how many backups to keep, at least 1")
		}
		folder, err := api.OpenBackups(cmd.Context(), args[0], false)
		if err != nil {
			return err
		}
		pruned, err := folder.Prune(cmd.Context(), *keep)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(pruned)
		}
		_, err = fmt.Fprintf(stdout{}, "removed %s, and freed %s\n", counted(len(pruned.Backups), "backup"), units.Size(pruned.Bytes).Rounded())
		return err
	}
	return cmd
}
