package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.store.CheckpointCheck;
import dev.tenon.server.internal.store.DamagedDataException;
import dev.tenon.server.internal.store.Directories;
import dev.tenon.server.internal.store.RocksStorage;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.FileInfo;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.statemachine.SnapshotInfo;
import org.apache.ratis.statemachine.SnapshotRetentionPolicy;
import org.apache.ratis.statemachine.StateMachineStorage;
import org.apache.ratis.statemachine.impl.FileListSnapshotInfo;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Snapshots are RocksDB checkpoints, one directory each, in Ratis's state machine directory.
 *
 * <p>Ratis installs the leader's snapshot by replacing a whole directory, and syncs nothing. So it is given another
 * directory, from which the snapshot is moved here once it is checked and synced.
 */
final class SnapshotStore implements StateMachineStorage {
    private static final Pattern NAME = Pattern.compile("snapshot-(\\d{19})-(\\d+)");

    /** The one before the latest may still be on its way to a follower. */
    private static final int KEPT = 2;

    private volatile @Nullable Path directory;
    private volatile @Nullable SnapshotInfo latest;
    private volatile boolean installing;

    @Override
    public void init(RaftStorage storage) throws IOException {
        directory = storage.getStorageDir().getStateMachineDir().toPath();
        // What is left of an installation that did not finish.
        FileUtils.deleteFully(getTmpDir());
        FileUtils.deleteFully(getSnapshotDir());
        Path snapshot = refresh();
        String damage = snapshot == null ? null : CheckpointCheck.findDamage(snapshot);
        if (damage != null) {
            throw new DamagedDataException("The snapshot " + snapshot + " is damaged: " + damage + ".");
        }
    }

    /** Where Ratis collects the files of the leader's snapshot. */
    @Override
    public File getTmpDir() {
        return directory().resolveSibling("tmp").toFile();
    }

    /** Where Ratis puts them when it has them all. */
    @Override
    public File getSnapshotDir() {
        return directory().resolveSibling("received").toFile();
    }

    /** After an installation, Ratis asks for this before it deletes the log that the snapshot replaces. */
    @Override
    public @Nullable SnapshotInfo getLatestSnapshot() {
        if (installing) {
            try {
                adoptInstalled();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return latest;
    }

    void expectInstalled() {
        installing = true;
    }

    boolean isInstalling() {
        return installing;
    }

    List<Path> latestFiles() {
        SnapshotInfo snapshot = latest;
        return snapshot == null
                ? List.of()
                : snapshot.getFiles().stream().map(FileInfo::getPath).toList();
    }

    void take(RocksStorage storage, TermIndex position) throws IOException {
        String name = String.format(Locale.ROOT, "snapshot-%019d-%d", position.getIndex(), position.getTerm());
        Path snapshot = directory().resolve(name);
        if (!Files.exists(snapshot)) {
            Path draft = directory().resolve("draft");
            FileUtils.deleteFully(draft);
            FileUtils.deleteFully(directory().resolve("draft.tmp"));
            storage.checkpoint(draft);
            Files.move(draft, snapshot, StandardCopyOption.ATOMIC_MOVE);
            Directories.sync(directory());
        }
        refresh();
    }

    /** Does nothing until Ratis has put the leader's snapshot in {@link #getSnapshotDir}. */
    synchronized void adoptInstalled() throws IOException {
        for (Path received : Directories.list(getSnapshotDir().toPath())) {
            String damage = CheckpointCheck.findDamage(received);
            if (damage != null) {
                throw new IOException("The snapshot from the leader is damaged: " + damage
                        + ". Restart the leader, which then checks its data, and start this node again.");
            }
            Directories.syncAll(received);
            Files.move(received, directory().resolve(received.getFileName()), StandardCopyOption.ATOMIC_MOVE);
            Directories.sync(directory());
            refresh();
            installing = false;
            FileUtils.deleteFully(getTmpDir());
        }
    }

    @Override
    public void cleanupOldSnapshots(SnapshotRetentionPolicy unused) throws IOException {
        List<Path> all = all();
        for (Path old : all.subList(0, Math.max(0, all.size() - KEPT))) {
            FileUtils.deleteFully(old);
        }
    }

    @Override
    public void format() {}

    /** Returns the directory of the latest snapshot, if there is one. */
    private synchronized @Nullable Path refresh() throws IOException {
        List<Path> all = all();
        if (all.isEmpty()) {
            latest = null;
            return null;
        }
        Path snapshot = all.get(all.size() - 1);
        List<FileInfo> files = new ArrayList<>();
        for (Path file : Directories.list(snapshot)) {
            // Ratis leaves a digest beside each file that it installs.
            if (!file.toString().endsWith(".md5") && Files.size(file) > 0) {
                files.add(new FileInfo(file, null));
            }
        }
        Matcher name = NAME.matcher(snapshot.getFileName().toString());
        if (name.matches()) {
            latest = new FileListSnapshotInfo(files, Long.parseLong(name.group(2)), Long.parseLong(name.group(1)));
        }
        return snapshot;
    }

    private List<Path> all() throws IOException {
        return Directories.list(directory()).stream()
                .filter(path -> NAME.matcher(path.getFileName().toString()).matches())
                .toList();
    }

    private Path directory() {
        return Objects.requireNonNull(directory);
    }
}
