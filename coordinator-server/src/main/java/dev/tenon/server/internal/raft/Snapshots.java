package dev.tenon.server.internal.raft;

import dev.tenon.server.internal.store.Directories;
import dev.tenon.server.internal.store.RocksStorage;
import java.io.IOException;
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

/** Snapshots are RocksDB checkpoints, one directory each, in Ratis's state machine directory. */
final class Snapshots implements StateMachineStorage {
    private static final Pattern NAME = Pattern.compile("snapshot-(\\d{19})-(\\d+)");

    /** The one before the latest may still be on its way to a follower. */
    private static final int KEPT = 2;

    private volatile @Nullable Path directory;
    private volatile @Nullable SnapshotInfo latest;

    static String name(TermIndex position) {
        return String.format(Locale.ROOT, "snapshot-%019d-%d", position.getIndex(), position.getTerm());
    }

    @Override
    public void init(RaftStorage storage) throws IOException {
        directory = storage.getStorageDir().getStateMachineDir().toPath();
        refresh();
    }

    @Override
    public @Nullable SnapshotInfo getLatestSnapshot() {
        return latest;
    }

    List<Path> latestFiles() {
        SnapshotInfo snapshot = latest;
        return snapshot == null
                ? List.of()
                : snapshot.getFiles().stream().map(FileInfo::getPath).toList();
    }

    void take(RocksStorage storage, TermIndex position) throws IOException {
        Path snapshot = directory().resolve(name(position));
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

    /** Ratis has put the leader's snapshot in place, but has not synced it. */
    void adoptInstalled() throws IOException {
        for (Path snapshot : all()) {
            Directories.syncAll(snapshot);
        }
        Directories.sync(directory().resolve(".."));
        refresh();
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

    private void refresh() throws IOException {
        List<Path> all = all();
        if (all.isEmpty()) {
            latest = null;
            return;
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
