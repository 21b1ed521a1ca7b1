package dev.tenon.server.internal.store;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.tenon.proto.internal.Stored;
import dev.tenon.server.internal.core.KeyValueStorage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.ratis.util.FileUtils;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Checkpoint;
import org.rocksdb.CompressionType;
import org.rocksdb.FlushOptions;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * The core's storage in RocksDB. Only a {@link #checkpoint} is durable; the Raft log holds what came after it. So changes
 * can wait on the heap for a few entries, and most records of a short transaction never reach RocksDB. Not thread-safe.
 */
public final class RocksStorage implements KeyValueStorage, AutoCloseable {
    private static final ByteString POSITION = ByteString.copyFromUtf8("A");
    private static final int MAX_HELD_CHANGES = 4096;
    private static final long MAX_HELD_BYTES = 2 << 20;

    /** One entry may end every live transaction, so it too can hold only so many times more. */
    private static final int WITHIN_AN_ENTRY = 4;

    /** Few enough that no entry waits long for the write. */
    private static final int CHANGES_PER_WRITE = 256;

    /** A null value deletes. A new key is not in RocksDB. */
    private record Change(@Nullable ByteString value, boolean newKey) {
        int bytes() {
            return value == null ? 0 : value.size();
        }
    }

    private final LRUCache cache;
    private final BloomFilter filter;
    private final Options options;
    private final WriteOptions writeOptions;
    private final RocksDB db;
    private final Compactor compactor;

    /** Oldest first. */
    private final Map<ByteString, Change> changes = new LinkedHashMap<>();

    private long heldBytes;

    private RocksStorage(Path directory) throws RocksDBException {
        RocksDB.loadLibrary();
        cache = new LRUCache(32 << 20);
        // The first command of a transaction may look for an outcome that is not there.
        filter = new BloomFilter(10);
        options = new Options()
                .setCreateIfMissing(true)
                .setWriteBufferSize(32 << 20)
                .setDisableAutoCompactions(true)
                // A compaction needs free disk for as much as it rewrites at once.
                .setTargetFileSizeBase(16 << 20)
                .setMaxCompactionBytes(64 << 20)
                .setMemtablePrefixBloomSizeRatio(0.02)
                .setMemtableWholeKeyFiltering(true)
                .setCompressionType(CompressionType.LZ4_COMPRESSION)
                .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
                .setAvoidFlushDuringShutdown(true)
                .setTableFormatConfig(new BlockBasedTableConfig()
                        .setBlockCache(cache)
                        .setFilterPolicy(filter)
                        // Outside the cache, these would grow with the number of outcomes kept.
                        .setCacheIndexAndFilterBlocks(true)
                        .setIndexType(IndexType.kTwoLevelIndexSearch)
                        .setPartitionFilters(true));
        writeOptions = new WriteOptions().setDisableWAL(true);
        db = RocksDB.open(options, directory.toString());
        compactor = new Compactor(db);
    }

    /** Replaces {@code directory} by a working copy of a checkpoint's files; with none, by an empty store. */
    public static RocksStorage open(Path directory, List<Path> checkpoint) throws IOException {
        FileUtils.deleteFully(directory);
        Files.createDirectories(directory);
        for (Path file : checkpoint) {
            Path copy = directory.resolve(file.getFileName());
            // Table files never change, so the two can share them.
            if (file.toString().endsWith(".sst") && Files.getFileStore(file).equals(Files.getFileStore(directory))) {
                Files.createLink(copy, file);
            } else {
                Files.copy(file, copy);
            }
        }
        try {
            return new RocksStorage(directory);
        } catch (RocksDBException e) {
            throw new IOException("RocksDB cannot open " + directory + ": " + e.getMessage(), e);
        }
    }

    /** The last entry that was committed; the default instance if there is none. */
    public Stored.Position position() throws InvalidProtocolBufferException {
        ByteString value = get(POSITION);
        return Stored.Position.parseFrom(value == null ? ByteString.EMPTY : value);
    }

    /** Ends an entry, and notes its position. */
    public void commit(long term, long index) {
        Stored.Position position =
                Stored.Position.newBuilder().setTerm(term).setIndex(index).build();
        put(POSITION, position.toByteString());
        holdAtMost(1);
    }

    public Compactor compactor() {
        return compactor;
    }

    /** Flushes what is committed, and makes a durable copy of it in a new directory. */
    public void checkpoint(Path directory) throws IOException {
        writeChanges();
        try (FlushOptions flush = new FlushOptions().setWaitForFlush(true).setAllowWriteStall(true);
                Checkpoint checkpoint = Checkpoint.create(db)) {
            db.flush(flush);
            checkpoint.createCheckpoint(directory.toString());
        } catch (RocksDBException e) {
            throw new IOException("RocksDB cannot write to " + directory + ": " + e.getMessage(), e);
        }
        Directories.syncAll(directory);
    }

    @Override
    public @Nullable ByteString get(ByteString key) {
        Change change = changes.get(key);
        if (change != null) {
            return change.value;
        }
        try {
            byte[] value = db.get(key.toByteArray());
            return value == null ? null : unsafeWrap(value);
        } catch (RocksDBException e) {
            throw failed(e);
        }
    }

    @Override
    public void put(ByteString key, ByteString value) {
        change(key, earlier -> new Change(value, earlier != null && earlier.newKey));
        holdAtMost(WITHIN_AN_ENTRY);
    }

    @Override
    public void add(ByteString key, ByteString value) {
        // An earlier change can only be the deletion of what RocksDB still has.
        change(key, earlier -> new Change(value, earlier == null));
        holdAtMost(WITHIN_AN_ENTRY);
    }

    @Override
    public void delete(ByteString key) {
        change(key, earlier -> earlier != null && earlier.newKey ? null : new Change(null, false));
        compactor.noteDeletion();
        holdAtMost(WITHIN_AN_ENTRY);
    }

    @Override
    public void deleteRange(ByteString from, ByteString to) {
        writeChanges();
        try {
            db.deleteRange(writeOptions, from.toByteArray(), to.toByteArray());
            compactor.noteDeletion();
        } catch (RocksDBException e) {
            throw failed(e);
        }
    }

    @Override
    public void scan(ByteString from, ByteString to, BiConsumer<ByteString, ByteString> visitor) {
        iterate(from, to, cursor -> {
            for (cursor.seek(from.toByteArray()); cursor.isValid(); cursor.next()) {
                visitor.accept(unsafeWrap(cursor.key()), unsafeWrap(cursor.value()));
            }
        });
    }

    @Override
    public void scanBack(ByteString from, ByteString to, BiPredicate<ByteString, ByteString> visitor) {
        iterate(from, to, cursor -> {
            cursor.seekToLast();
            while (cursor.isValid() && visitor.test(unsafeWrap(cursor.key()), unsafeWrap(cursor.value()))) {
                cursor.prev();
            }
        });
    }

    @Override
    public void close() {
        compactor.close();
        db.close();
        writeOptions.close();
        options.close();
        filter.close();
        cache.close();
    }

    private void iterate(ByteString from, ByteString to, Consumer<RocksIterator> walk) {
        writeChanges();
        try (Slice start = new Slice(from.toByteArray());
                Slice end = new Slice(to.toByteArray());
                ReadOptions read = new ReadOptions().setIterateLowerBound(start).setIterateUpperBound(end);
                RocksIterator cursor = db.newIterator(read.setFillCache(false))) {
            walk.accept(cursor);
            cursor.status();
        } catch (RocksDBException e) {
            throw failed(e);
        }
    }

    private void change(ByteString key, UnaryOperator<@Nullable Change> next) {
        changes.compute(key, (unused, earlier) -> {
            Change later = next.apply(earlier);
            heldBytes += (later == null ? 0 : later.bytes()) - (earlier == null ? 0 : earlier.bytes());
            return later;
        });
    }

    private void holdAtMost(int multiple) {
        while (changes.size() > multiple * MAX_HELD_CHANGES || heldBytes > multiple * MAX_HELD_BYTES) {
            writeOldest(CHANGES_PER_WRITE);
        }
    }

    private void writeChanges() {
        writeOldest(changes.size());
    }

    /** This may leave RocksDB with part of an entry, which nobody sees: reads and checkpoints include the rest. */
    private void writeOldest(int count) {
        List<Map.Entry<ByteString, Change>> oldest =
                changes.entrySet().stream().limit(count).toList();
        try (WriteBatch batch = new WriteBatch()) {
            for (Map.Entry<ByteString, Change> change : oldest) {
                ByteString value = change.getValue().value;
                if (value == null) {
                    batch.delete(change.getKey().toByteArray());
                } else {
                    batch.put(change.getKey().toByteArray(), value.toByteArray());
                }
            }
            db.write(writeOptions, batch);
        } catch (RocksDBException e) {
            throw failed(e);
        }
        // Only now: the node outlives a write that fails for a backup or a search.
        oldest.forEach(written -> change(written.getKey(), earlier -> null));
    }

    private static UncheckedIOException failed(RocksDBException e) {
        return new UncheckedIOException("RocksDB failed: " + e.getMessage(), new IOException(e));
    }
}
