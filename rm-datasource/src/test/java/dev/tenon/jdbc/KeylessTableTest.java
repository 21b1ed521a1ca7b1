package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.client.Status;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What the SQL cases cannot show of tables with no key: other writers, and many rows. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class KeylessTableTest extends AccountSuite {
    private static final String ADD = "INSERT INTO history VALUES (1, 'in')";

    @BeforeEach
    void createHistory() throws Exception {
        given("CREATE TABLE history (amount INT, note VARCHAR(9))");
    }

    @Test
    void equalInsertsDoNotWaitForEachOtherAndAreUndoneApart() throws Exception {
        Actor first = holding(ADD);
        Actor second = holding(ADD);
        given(ADD);
        first.rollBack();
        second.commit();
        assertThat(history()).containsExactly("1 in", "1 in");
    }

    @Test
    void equalInsertsAreUndoneAtTheSameTime() throws Exception {
        given(ADD);
        List<Actor> writers = List.of(holding(ADD), holding(ADD), holding(ADD), holding(ADD));
        for (Actor writer : writers) {
            var unused = writer.start(() -> writer.transaction().rollback());
        }
        for (Actor writer : writers) {
            cluster.awaitDone(writer.xid(), Status.Decision.ROLLED_BACK);
        }
        assertThat(history()).containsExactly("1 in");
    }

    @Test
    void aDeleteWaitsForAnUndecidedInsert() throws Exception {
        Actor inserter = holding(ADD);
        Actor deleter = begin();
        Future<Integer> deleted = blocked(deleter, () -> autoCommit("DELETE FROM history"));
        inserter.commit();
        assertThat(Actor.result(deleted)).isOne();
        deleter.rollBack();
        assertThat(history()).containsExactly("1 in");
    }

    @Test
    void anUpdateWaitsForARowThatItOnlySeemsToLeaveAsItIs() throws Exception {
        given("INSERT INTO history VALUES (0, 'in')");
        Actor inserter = holding(ADD);
        Actor updater = begin();
        Future<Integer> updated = blocked(updater, () -> autoCommit("UPDATE history SET amount = amount + 1"));
        inserter.commit();
        assertThat(Actor.result(updated)).isEqualTo(2);
    }

    @Test
    void anInsertThatAnOutsiderHasChangedParks() throws Exception {
        Actor writer = holding(ADD);
        given("UPDATE history SET note = 'IN'");
        writer.call(() -> writer.transaction().rollback());
        assertThat(cluster.parkings(writer.xid()).get(0).getReason()).contains("changed outside Tenon");
        cluster.resolve(writer.xid(), Wire.Resolution.Action.FORCE_RESTORE);
        cluster.awaitDone(writer.xid(), Status.Decision.ROLLED_BACK);
        assertThat(history()).containsExactly("1 IN");
    }

    @Test
    @Tag("slow")
    void thousandsOfRowsAreUndone() throws Exception {
        given("INSERT INTO history VALUES "
                + IntStream.range(0, 3_000)
                        .mapToObj(i -> "(" + i + ", 'n" + i % 7 + "')")
                        .collect(Collectors.joining(", ")));
        assertUndone(() -> autoCommit(
                "UPDATE history SET amount = amount + 1 WHERE note <> 'n0'",
                "INSERT INTO history SELECT -amount, note FROM history",
                "DELETE FROM history WHERE amount < 2000"));
    }

    private List<String> history() throws SQLException {
        return sandbox.rows("SELECT * FROM history");
    }
}
