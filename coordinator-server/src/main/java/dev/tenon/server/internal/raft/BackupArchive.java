package dev.tenon.server.internal.raft;

import dev.tenon.proto.internal.Stored;
import dev.tenon.server.internal.core.CoordinatorCore;
import dev.tenon.server.internal.store.CheckpointCheck;
import dev.tenon.server.internal.store.DataDirectory;
import dev.tenon.server.internal.store.Directories;
import dev.tenon.server.internal.store.RocksStorage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import org.apache.ratis.server.protocol.TermIndex;
import org.apache.ratis.server.storage.RaftStorage;
import org.apache.ratis.server.storage.RaftStorageMetadata;
import org.apache.ratis.util.FileUtils;
import org.apache.ratis.util.SizeInBytes;

/** A backup is a zip of one RocksDB checkpoint, and a last, empty entry that shows it to be whole. */
public final class BackupArchive {
    private static final String END = "tenon-backup-1";

    private BackupArchive() {}

    /** Writes this node's state as it is between two log entries. The stream stays open. */
    public static void write(Consensus consensus, OutputStream out) throws IOException {
        RaftMember member = consensus.requireMember();
        Path scratch = Files.createTempDirectory(member.directory.scratch(), "backup");
        try {
            Path checkpoint = scratch.resolve("checkpoint");
            member.replica.checkpoint(checkpoint);
            String damage = CheckpointCheck.findDamage(checkpoint);
            if (damage != null) {
                throw new IOException("No backup was made, because this node's store is damaged: " + damage
                        + ". Take it from another member, and then empty this node's data directory.");
            }
            ZipOutputStream zip = new ZipOutputStream(out);
            for (Path file : Directories.list(checkpoint)) {
                zip.putNextEntry(new ZipEntry(file.getFileName().toString()));
                Files.copy(file, zip);
            }
            zip.putNextEntry(new ZipEntry(END));
            zip.finish();
        } finally {
            FileUtils.deleteFully(scratch);
        }
    }

    /**
     * Makes an empty data directory into a single node that holds the backup.
     *
     * <p>The node founds a new cluster. What the old one did after the backup is unknown to it, and under the old id it
     * would call those transactions rolled back and number Kafka batches that have already been used.
     */
    public static void restore(InputStream backup, Path dataDirectory) throws IOException {
        try (DataDirectory directory = DataDirectory.open(dataDirectory)) {
            if (RaftIdentity.read(directory) != null) {
                throw new IOException(
                        "The data directory " + directory.root() + " is in use. Restore to an empty one.");
            }
            Path unpacked = Files.createTempDirectory(directory.scratch(), "restore");
            try {
                unpack(backup, unpacked);
                String damage = CheckpointCheck.findDamage(unpacked);
                if (damage != null) {
                    throw new IOException("This backup is damaged: " + damage + ".");
                }
                RaftIdentity identity = RaftIdentity.alone();
                try (RocksStorage storage = RocksStorage.open(directory.state(), Directories.list(unpacked))) {
                    Stored.Position position = storage.position();
                    new CoordinatorCore(storage).leaveCluster();
                    storage.commit(position.getTerm(), position.getIndex());
                    startLogAt(position, storage, identity.groupDirectory(directory));
                }
                identity.write(directory);
            } finally {
                FileUtils.deleteFully(unpacked);
            }
        }
    }

    private static void unpack(InputStream backup, Path directory) throws IOException {
        ZipInputStream zip = new ZipInputStream(backup);
        for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
            if (entry.getName().equals(END)) {
                return;
            }
            if (!entry.getName().matches("\\w[\\w.-]*")) {
                break;
            }
            Files.copy(zip, directory.resolve(entry.getName()));
        }
        throw new IOException("This is not a whole Tenon backup of a format that this release reads.");
    }

    private static void startLogAt(Stored.Position position, RocksStorage storage, Path home) throws IOException {
        FileUtils.deleteFully(home.resolve("..").normalize());
        try (RaftStorage raft = RaftStorage.newBuilder()
                .setDirectory(home.toFile())
                .setOption(RaftStorage.StartupOption.FORMAT)
                .setStorageFreeSpaceMin(SizeInBytes.ZERO)
                .build()) {
            raft.initialize();
            raft.getMetadataFile().persist(RaftStorageMetadata.valueOf(position.getTerm(), null));
            SnapshotStore snapshots = new SnapshotStore();
            snapshots.init(raft);
            snapshots.take(storage, TermIndex.valueOf(position.getTerm(), position.getIndex()));
        }
    }
}
