package dev.tenon.server.internal.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.rocksdb.WriteOptions;

class RocksStorageTest {
    private static final ByteString FIRST = ByteString.copyFromUtf8("k");
    private static final ByteString END = ByteString.copyFromUtf8("l");

    @TempDir
    Path directory;

    @ParameterizedTest
    @CsvSource({"1, 20, 0", "2, 300, 0", "3, 10000, 0", "4, 100000, 0", "5, 3000, 4000"})
    void behavesLikeASortedMapWhicheverChangesAreStillOnTheHeap(long seed, int keys, int padding) throws IOException {
        Random random = new Random(seed);
        NavigableMap<ByteString, ByteString> expected = sortedMap();
        List<Path> checkpoint = List.of();
        for (int life = 0; life < 3; life++) {
            try (RocksStorage storage = RocksStorage.open(directory.resolve("working"), checkpoint)) {
                assertThat(storage.position().getIndex()).isEqualTo(life);
                assertThat(contents(storage)).isEqualTo(expected);
                for (int step = 0; step < 10_000; step++) {
                    change(storage, expected, random, keys, padding);
                    ByteString probe = key(random.nextInt(keys));
                    assertThat(storage.get(probe)).isEqualTo(expected.get(probe));
                    storage.commit(1, life + 1);
                }
                Path copy = directory.resolve("checkpoint-" + life);
                storage.checkpoint(copy);
                try (Stream<Path> files = Files.list(copy)) {
                    checkpoint = files.toList();
                }
            }
        }
    }

    @Test
    void aWriteThatRocksDbRefusesLosesNoChange() throws Exception {
        try (RocksStorage storage = RocksStorage.open(directory.resolve("working"), List.of())) {
            storage.put(key(1), END);
            Field field = RocksStorage.class.getDeclaredField("writeOptions");
            field.setAccessible(true);
            WriteOptions options = (WriteOptions) field.get(storage);

            // With no write-ahead log, RocksDB refuses a synced write.
            options.setSync(true);
            assertThatThrownBy(() -> storage.checkpoint(directory.resolve("backup")))
                    .isInstanceOf(UncheckedIOException.class);
            assertThat(storage.get(key(1))).isEqualTo(END);

            options.setSync(false);
            assertThat(contents(storage)).containsOnlyKeys(key(1));
        }
    }

    private static void change(
            RocksStorage storage, NavigableMap<ByteString, ByteString> expected, Random random, int keys, int padding) {
        int number = random.nextInt(keys);
        ByteString key = key(number);
        ByteString value = ByteString.copyFromUtf8("value " + random.nextInt() + " ".repeat(padding));
        int choice = random.nextInt(Math.max(100, keys));
        if (choice == 0) {
            storage.deleteRange(key, key(number + 5));
            expected.subMap(key, key(number + 5)).clear();
        } else if (choice == 1) {
            assertThat(contents(storage)).isEqualTo(expected);
        } else if (choice == 2) {
            NavigableMap<ByteString, ByteString> seen = sortedMap();
            storage.scanBack(FIRST, key, (found, itsValue) -> seen.put(found, itsValue) == null);
            assertThat(seen).isEqualTo(expected.headMap(key));
        } else if (choice % 3 == 0) {
            storage.delete(key);
            expected.remove(key);
        } else if (expected.put(key, value) == null && random.nextInt(4) > 0) {
            storage.add(key, value);
        } else {
            storage.put(key, value);
        }
    }

    private static NavigableMap<ByteString, ByteString> contents(RocksStorage storage) {
        NavigableMap<ByteString, ByteString> contents = sortedMap();
        storage.scan(FIRST, END, contents::put);
        return contents;
    }

    private static NavigableMap<ByteString, ByteString> sortedMap() {
        return new TreeMap<>(ByteString.unsignedLexicographicalComparator());
    }

    private static ByteString key(int number) {
        return ByteString.copyFromUtf8("k" + (100_000 + number));
    }
}
