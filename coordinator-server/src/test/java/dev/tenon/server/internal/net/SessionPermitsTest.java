package dev.tenon.server.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Wire;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SessionPermitsTest {
    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final PermitRegister register = new PermitRegister();
    private final List<Long> recalls = new ArrayList<>();
    private final SessionPermits writer = session();
    private final SessionPermits reader = session();
    private boolean leaderIsNew;

    @Test
    void anAnnouncementWaitsForThePermitsOfItsTableAlone() {
        assertThat(isGiven(1, table("db", "shop", "stock"), false)).isTrue();
        assertThat(isGiven(2, table("db", "shop", "orders"), false)).isTrue();
        assertThat(isGiven(3, table("other", "shop", "stock"), false)).isTrue();

        CompletableFuture<Wire.Response.Builder> answer = announce(reader, table("db", "shop", "stock"));
        assertThat(recalls).containsExactly(1L);
        assertThat(answer).isNotDone();

        writer.returned(
                Wire.PermitReturn.newBuilder().setId(1).setUnusedFor(60_000).build());
        assertThat(answer.join().getUnheldElsewhereFor()).isGreaterThanOrEqualTo(60_000);
        Wire.Response.Builder own =
                announce(writer, table("db", "shop", "stock")).join();
        assertThat(own.hasUnheldFor()).isTrue();
        assertThat(own.hasUnheldElsewhereFor()).isFalse();
        assertThat(isGiven(1, table("db", "shop", "stock"), false)).isFalse();
        assertThat(isGiven(4, table("db", "shop", "stock"), true)).isFalse();
    }

    @Test
    void anEmptyPartStandsForAny() {
        assertThat(isGiven(1, table("db", "shop", "stock"), false)).isTrue();
        CompletableFuture<Wire.Response.Builder> answer = announce(reader, table("", "shop", ""));
        assertThat(answer).isNotDone();
        writer.disconnected();
        assertThat(answer.join().hasUnheldElsewhereFor()).isTrue();

        assertThat(isGiven(2, table("other", "shop", "orders"), false)).isFalse();
        assertThat(isGiven(3, table("db", "bank", "orders"), false)).isTrue();
    }

    @Test
    void aNewLeaderOnlyRenews() {
        leaderIsNew = true;
        assertThat(isGiven(1, table("db", "shop", "stock"), false)).isFalse();
        assertThat(isGiven(2, table("db", "shop", "stock"), true)).isTrue();
    }

    @Test
    void aFullRegisterGivesNoPermit() {
        for (int i = 0; i < PermitRegister.MAX_ENTRIES; i++) {
            assertThat(announce(reader, table("db", "shop", "t" + i))).isDone();
        }
        assertThat(isGiven(1, table("db", "bank", "stock"), false)).isFalse();
    }

    private SessionPermits session() {
        return new SessionPermits(
                channel,
                register,
                () -> !leaderIsNew,
                frame -> recalls.add(frame.getPermitRecall().getId()));
    }

    private boolean isGiven(long id, Wire.TableName table, boolean renewal) {
        return !writer.ask(Wire.AskPermit.newBuilder()
                        .setId(id)
                        .setTable(table)
                        .setRenewal(renewal)
                        .build())
                .hasFailure();
    }

    private CompletableFuture<Wire.Response.Builder> announce(SessionPermits by, Wire.TableName table) {
        CompletableFuture<Wire.Response.Builder> answer =
                by.announce(Wire.AnnounceQueries.newBuilder().addTables(table).build());
        channel.runPendingTasks();
        return answer;
    }

    private static Wire.TableName table(String database, String schema, String name) {
        return Wire.TableName.newBuilder()
                .setDatabase(database)
                .setSchema(schema)
                .setTable(name)
                .build();
    }
}
