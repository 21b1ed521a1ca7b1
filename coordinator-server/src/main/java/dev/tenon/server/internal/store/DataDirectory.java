package dev.tenon.server.internal.store;

import dev.tenon.proto.internal.Formats;
import dev.tenon.server.internal.config.StartupException;
import dev.tenon.server.internal.core.NewerFormatException;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;

/** A node's directory, locked for as long as it is open. */
public final class DataDirectory implements AutoCloseable {
    private static final String LOCK = "lock";
    private static final String NODE = "node.properties";
    private static final String SCRATCH = "scratch";
    private static final String FORMAT = "format";
    private static final Set<String> FOUND_WHEN_EMPTY = Set.of(LOCK, NODE + ".new", "lost+found");

    private final Path root;
    private final FileChannel lock;
    private final Properties node = new Properties();

    private DataDirectory(Path root, FileChannel lock) {
        this.root = root;
        this.lock = lock;
    }

    public static DataDirectory open(Path path) {
        Path root = path.toAbsolutePath().normalize();
        try {
            Files.createDirectories(root);
            refuseOthersFiles(root);
            DataDirectory directory = new DataDirectory(
                    root, FileChannel.open(root.resolve(LOCK), StandardOpenOption.CREATE, StandardOpenOption.WRITE));
            try {
                directory.lockAndRead();
                FileUtils.deleteFully(root.resolve(SCRATCH));
            } catch (IOException | RuntimeException e) {
                directory.close();
                throw e;
            }
            return directory;
        } catch (IOException e) {
            throw new StartupException("Cannot use the data directory " + root + ": " + e, e);
        }
    }

    public Path root() {
        return root;
    }

    /** The log and the snapshots: all that is durable. */
    public Path raft() {
        return root.resolve("raft");
    }

    /** The working RocksDB. It is rebuilt from the latest snapshot at every start. */
    public Path state() {
        return root.resolve("state");
    }

    /** For files in transit. It is emptied whenever the directory is opened. */
    public Path scratch() throws IOException {
        return Files.createDirectories(root.resolve(SCRATCH));
    }

    public long freeBytes() {
        return root.toFile().getUsableSpace();
    }

    public @Nullable String get(String key) {
        return node.getProperty(key);
    }

    /** Durably records facts about this node, all or none. */
    public void record(Map<String, String> facts) throws IOException {
        node.putAll(facts);
        Path draft = root.resolve(NODE + ".new");
        try (Writer writer = Files.newBufferedWriter(draft)) {
            node.store(writer, "Written by Tenon. Do not edit.");
        }
        Directories.sync(draft);
        Files.move(draft, root.resolve(NODE), StandardCopyOption.ATOMIC_MOVE);
        Directories.sync(root);
    }

    @Override
    public void close() {
        try {
            lock.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void lockAndRead() throws IOException {
        if (!tryLock()) {
            throw new StartupException("The data directory " + root
                    + " is locked by another coordinator. Stop that one, or choose another directory with --data.");
        }
        if (!Files.exists(root.resolve(NODE))) {
            record(Map.of(FORMAT, String.valueOf(Formats.STORE_VERSION)));
            return;
        }
        try (Reader reader = Files.newBufferedReader(root.resolve(NODE))) {
            node.load(reader);
        }
        String format = node.getProperty(FORMAT, "").strip();
        if (!format.matches("\\d{1,9}")) {
            throw new StartupException(root.resolve(NODE) + " is damaged: it names no format.");
        }
        if (Integer.parseInt(format) > Formats.STORE_VERSION) {
            throw new NewerFormatException("data directory " + root, Integer.parseInt(format), Formats.STORE_VERSION);
        }
    }

    private boolean tryLock() throws IOException {
        try {
            return lock.tryLock() != null;
        } catch (OverlappingFileLockException heldInThisProcess) {
            return false;
        }
    }

    /** Tenon deletes things in its directory, so it does not move into one that holds something else. */
    private static void refuseOthersFiles(Path root) throws IOException {
        List<String> names = Directories.list(root).stream()
                .map(entry -> entry.getFileName().toString())
                .filter(name -> !FOUND_WHEN_EMPTY.contains(name) && !name.startsWith("."))
                .toList();
        if (!names.isEmpty() && !names.contains(NODE)) {
            throw new StartupException("The data directory " + root + " holds other files (" + names.get(0)
                    + ") and no " + NODE + ". Choose an empty directory with --data.");
        }
    }
}
