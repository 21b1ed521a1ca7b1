package dev.tenon.server.internal.store;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/** Reads the whole of a RocksDB checkpoint against its checksums. RocksDB itself checks a block only when it needs it. */
public final class CheckpointCheck {
    private static final int MANIFEST_BLOCK = 32 << 10;
    private static final int RECORD_HEADER = 7;
    private static final int CHECKSUM_MASK = 0xa282ead8;

    private CheckpointCheck() {}

    /** What is wrong with it, as a phrase; null if nothing is. */
    public static @Nullable String findDamage(Path checkpoint) throws IOException {
        Path current = checkpoint.resolve("CURRENT");
        if (!Files.exists(current) || Files.size(current) == 0) {
            return "it is incomplete";
        }
        for (Path file : Directories.list(checkpoint)) {
            if (file.getFileName().toString().matches("MANIFEST-\\d+") && !isSoundManifest(Files.readAllBytes(file))) {
                return "a checksum in " + file.getFileName() + " does not match";
            }
        }
        RocksDB.loadLibrary();
        // The check leaves out the partitions of a filter, but opening with a filter reads them all.
        try (BloomFilter filter = new BloomFilter();
                Options options =
                        new Options().setTableFormatConfig(new BlockBasedTableConfig().setFilterPolicy(filter));
                RocksDB db = RocksDB.openReadOnly(options, checkpoint.toString())) {
            db.verifyChecksum();
            // RocksDB takes a manifest whose end is lost for that of an older store, which lacks the newest tables.
            Set<String> listed = db.getLiveFilesMetaData().stream()
                    .map(table -> table.fileName().replace("/", ""))
                    .collect(Collectors.toSet());
            return Directories.list(checkpoint).stream()
                    .map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".sst") && !listed.contains(name))
                    .map(name -> "its manifest has lost the table " + name)
                    .findFirst()
                    .orElse(null);
        } catch (RocksDBException e) {
            return e.getMessage();
        }
    }

    /**
     * RocksDB's own reader never returns if a record's type is damaged. A record is a masked CRC-32C, a length of two bytes,
     * a type and the data. No header spans two blocks.
     */
    private static boolean isSoundManifest(byte[] bytes) {
        ByteBuffer manifest = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        int at = 0;
        while (at + RECORD_HEADER <= bytes.length) {
            int leftInBlock = MANIFEST_BLOCK - at % MANIFEST_BLOCK;
            if (leftInBlock < RECORD_HEADER) {
                at += leftInBlock;
                continue;
            }
            int length = manifest.getChar(at + Integer.BYTES);
            if (length > bytes.length - at - RECORD_HEADER) {
                return false;
            }
            CRC32C checksum = new CRC32C();
            checksum.update(bytes, at + RECORD_HEADER - 1, length + 1);
            if (Integer.rotateRight((int) checksum.getValue(), 15) + CHECKSUM_MASK != manifest.getInt(at)) {
                return false;
            }
            at += RECORD_HEADER + length;
        }
        return at == bytes.length;
    }
}
