package dev.tenon.client.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Wire;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReadSetTest {
    private final ReadSet reads = new ReadSet();

    @Test
    void aRepeatKeepsTheEarlierStart() {
        reads.add(read("account", 1, 7));
        reads.add(read("account", 1, 5));
        reads.add(read("account", 1, 9));

        assertThat(reads.take()).containsExactly(read("account", 1, 5));
    }

    @Test
    void readsThatNobodyTakesAreWidenedToTheirTablesAndThenToAll() {
        IntStream.range(0, 100_000).forEach(i -> reads.add(read("account", i, 3 + i)));
        assertThat(reads.take()).hasSizeLessThan(30_000).contains(whole("account", 3));

        IntStream.range(0, 100_000).forEach(i -> reads.add(read("a table with a long name " + i, 1, 3 + i)));
        assertThat(reads.take()).hasSizeLessThan(30_000).contains(whole("", 3));
    }

    @Test
    void aWidenedReadOfWrittenRowsStaysWritten() {
        reads.add(read("account", 1, 2).toBuilder().setWritten(true).build());
        IntStream.range(0, 100_000).forEach(i -> reads.add(read("account", i, 3 + i)));

        assertThat(reads.take())
                .filteredOn(Wire.Read::getWritten)
                .containsExactly(
                        whole("account", 2).toBuilder().setWritten(true).build());
    }

    private static Wire.Read read(String table, int key, long since) {
        return whole(table, since).toBuilder()
                .addEqualities(Wire.Read.Equality.newBuilder().setColumn(1).addValues(key))
                .build();
    }

    private static Wire.Read whole(String table, long since) {
        return Wire.Read.newBuilder()
                .setTable(Wire.TableName.newBuilder().setTable(table))
                .setSince(since)
                .build();
    }
}
