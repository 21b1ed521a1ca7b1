package dev.tenon.jdbc.internal.undo.branch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class HotRowsTest {
    private long nowMillis;
    private final HotRows rows = new HotRows(() -> TimeUnit.MILLISECONDS.toNanos(nowMillis));

    @Test
    void aWriteThatCannotRunAgainKeepsItsRowHotForLong() {
        assertThat(millisHotAfterConflict(false)).isEqualTo(30_000);
    }

    @Test
    void aHeldWriteKeepsItsRowHotForLongOnlyAfterADeadlock() {
        assertThat(millisHotAfterConflict(true)).isEqualTo(500);
        rows.noteDeadlock();
        assertThat(millisHotAfterConflict(true)).isEqualTo(30_000);
        assertThat(millisHotAfterConflict(true)).isEqualTo(500);
    }

    private long millisHotAfterConflict(boolean brief) {
        long start = nowMillis;
        rows.note("account:1", "account", "1", brief);
        while (rows.lockOf("account:1") != null) {
            nowMillis += 100;
        }
        return nowMillis - start;
    }
}
