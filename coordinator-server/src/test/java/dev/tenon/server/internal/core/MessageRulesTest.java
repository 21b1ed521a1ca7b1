package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Resolution.Action.DISCARD;
import static dev.tenon.proto.internal.Wire.Resolution.Action.PARK;
import static dev.tenon.proto.internal.Wire.Resolution.Action.RETRY;
import static dev.tenon.server.internal.core.Requests.branch;
import static dev.tenon.server.internal.core.Requests.commit;
import static dev.tenon.server.internal.core.Requests.delayed;
import static dev.tenon.server.internal.core.Requests.done;
import static dev.tenon.server.internal.core.Requests.enlist;
import static dev.tenon.server.internal.core.Requests.hidden;
import static dev.tenon.server.internal.core.Requests.message;
import static dev.tenon.server.internal.core.Requests.parked;
import static dev.tenon.server.internal.core.Requests.rollback;
import static dev.tenon.server.internal.core.Requests.serve;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.inspect.StateInspector;
import dev.tenon.server.internal.admin.view.Remedy;
import dev.tenon.server.internal.admin.view.TransactionDetail;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stuck lanes, messages that wait for their rows, and large batches. The resource "kafka" is sequenced. */
class MessageRulesTest extends CoreDriver {
    @ParameterizedTest
    @ValueSource(strings = {"mq", "kafka"})
    void aDelayedMessageHoldsBackItsLaneAndNoOther(String resource) {
        RecordingCaller server = send(serve(resource));
        RawXid stuck = begin();
        send(commit(stuck, message(id(), resource, "a", "a1"), message(id(), resource, "b", "b1")));
        Wire.Lease first = server.leases.remove();
        report(Requests.report(first).addDelays(delayed(first.getItems(0))).addItems(done(first.getItems(1))));

        RawXid behind = begin();
        send(commit(behind, message(id(), resource, "a", "a2"), message(id(), resource, "b", "b2")));
        assertThat(bodies(finish(server))).containsExactly("b2");
        assertThat(show(stuck).waitingFor()).singleElement().asString().contains("no leader for a");
        assertThat(show(behind).waitingFor()).singleElement().asString().contains(stuck.toString());
        assertThat(replicas.leader.nextTimer()).isEqualTo(now + 20);
        pass(19);
        assertThat(server.leases).isEmpty();

        pass(1);
        assertThat(drain(server)).containsExactly("a1", "a2");
    }

    @Test
    void aStuckLaneThatWouldFillEveryBatchStarvesNoOther() {
        String large = "x".repeat(600_000);
        for (int i = 0; i < 4; i++) {
            send(commit(begin(), message(id(), "kafka", "a", large)));
        }
        send(commit(begin(), message(id(), "kafka", "b", "b1")));
        RecordingCaller server = send(serve("kafka"));
        delayAll(server);

        assertThat(bodies(finish(server))).containsExactly("b1");
    }

    @Test
    void retriesRunBesideFirstTriesAndOneAtATime() {
        RecordingCaller server = send(serve("mq"));
        send(commit(begin(), message(id(), "mq", "", "slow1")));
        delayAll(server);
        pass(10);
        send(commit(begin(), message(id(), "mq", "", "slow2")));
        delayAll(server);
        pass(10);
        pass(10);
        send(commit(begin(), message(id(), "mq", "", "new1")));
        send(commit(begin(), message(id(), "mq", "", "new2")));

        assertThat(server.leases)
                .map(lease -> lease.getRetry() + " " + bodies(lease))
                .containsExactly("true [slow1]", "false [new1]", "false [new2]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mq", "kafka"})
    void onlyAStuckMessageCanBeParkedAndThenTakesTheRemediesThatItsResourceDeclared(String resource) {
        Wire.Request.Builder offer = serve(resource);
        offer.getServeBuilder().getRemediesBuilder().addAllAfterCommit(List.of(RETRY, DISCARD, PARK));
        RecordingCaller server = send(offer);
        RawXid xid = begin();
        send(commit(xid, message(5, resource, "a", "a1")));
        assertThat(show(xid).branches().get(0).actions()).isEmpty();
        assertThat(resolve(xid, 5, 0, PARK).result()).isEqualTo("NOT_FOUND");
        delayAll(server);
        assertThat(show(xid).branches().get(0).actions()).containsExactly(Remedy.PARK);
        assertThat(resolve(xid, 5, 0, DISCARD).result()).isEqualTo("NOT_FOUND");

        assertThat(resolve(xid, 5, 0, PARK).result()).isEqualTo("ok");
        Wire.Lease lease = server.leases.remove();
        assertThat(lease.getItems(0).getResolution().getAction()).isEqualTo(PARK);
        report(Requests.report(lease).addItems(parked(lease.getItems(0))));

        failOver(ServerLimits.DEFAULTS);
        assertThat(show(xid).branches().get(0).actions()).containsExactly(Remedy.RETRY, Remedy.DISCARD);
        assertThat(resolve(xid, 5, 1, PARK).result()).isEqualTo("NOT_FOUND");
    }

    @ParameterizedTest
    @ValueSource(strings = {"mq", "kafka"})
    void aMessageWaitsForItsHiddenRowsAndKeepsItsPlaceInTheLane(String resource) {
        RecordingCaller server = send(serve(resource));
        RawXid xid = begin();
        send(commit(xid, hidden(id(), "xa"), branch(id(), "db"), message(id(), resource, "a", "a1")));
        send(commit(begin(), message(id(), resource, "a", "a2")));
        send(commit(begin(), message(id(), resource, "b", "b1")));
        assertThat(drain(server)).containsExactly("b1");
        assertThat(show(xid).waitingFor()).anyMatch(wait -> wait.contains("XA or TCC"));

        finish(send(serve("xa")));
        assertThat(drain(server)).containsExactly("a1", "a2");
    }

    @Test
    void waitingForHiddenRowsSplitsNoTransactionThatIsPublishedTogether() {
        RecordingCaller server = send(serve("kafka"));
        send(commit(begin(), hidden(id(), "xa"), message(id(), "kafka", "a", "a1")));
        send(commit(begin(), message(id(), "kafka", "a", "a2"), message(id(), "kafka", "b", "b2")));
        send(commit(begin(), message(id(), "kafka", "b", "b3"), message(id(), "kafka", "c", "c3")));
        assertThat(server.leases).isEmpty();

        finish(send(serve("xa")));
        assertThat(bodies(finish(server))).containsExactly("a1", "a2", "b2", "b3", "c3");
    }

    @Test
    void messagesWaitForLargerBatchesOnlyUnderLoad() {
        Wire.Request.Builder offer = serve("mq");
        offer.getServeBuilder().setCommitInterval(20);
        RecordingCaller server = send(offer);
        for (int size : new int[] {1, 1, 30}) {
            send(commit(
                    begin(),
                    Stream.generate(() -> message(id(), "mq", "", "m"))
                            .limit(size)
                            .toArray(Wire.Branch[]::new)));
            assertThat(drain(server)).hasSize(size);
        }

        send(commit(begin(), message(id(), "mq", "", "next")));
        pass(19);
        assertThat(server.leases).isEmpty();
        pass(1);
        assertThat(drain(server)).containsExactly("next");
    }

    @Test
    void tellsHowFarABranchHasCome() {
        RawXid open = begin();
        RawXid pending = begin();
        RawXid undone = begin();
        RawXid parked = begin();
        RawXid finished = begin();
        RecordingCaller server = send(serve("mq"));
        send(commit(finished, message(1, "mq", "", "m")));
        finish(server);
        send(commit(parked, message(1, "mq", "", "m")));
        Wire.Lease lease = server.leases.remove();
        report(Requests.report(lease).addItems(parked(lease.getItems(0))));
        send(commit(pending, message(1, "mq", "", "m")));
        send(enlist(undone, 0, null, message(1, "mq", "", "m")));
        send(rollback(undone, 0));

        Wire.QueryBranches.Builder query = Wire.QueryBranches.newBuilder();
        List.of(open, pending, parked, undone, finished)
                .forEach(xid ->
                        query.addBranchesBuilder().setXid(xid.toByteString()).setId(1));
        assertThat(send(Wire.Request.newBuilder().setQueryBranches(query))
                        .response
                        .getProgressList())
                .map(Enum::name)
                .containsExactly("AWAITS_DECISION", "AWAITS_COMMIT", "AWAITS_OPERATOR", "OVER", "OVER");
    }

    @Test
    void aBatchAboveOneFrameGoesOnlyToAClientThatFetchesItsPayloads() {
        RawXid xid = begin();
        for (String letter : List.of("a", "b")) {
            send(enlist(xid, 0, null, message(id(), "kafka", "p", letter.repeat(4 << 20))));
        }
        RecordingCaller old = send(serve("kafka"));
        send(commit(xid));
        assertThat(old.leases).isEmpty();

        Wire.Request.Builder offer = serve("kafka");
        offer.getServeBuilder().setFetchesPayloads(true);
        RecordingCaller server = send(offer);
        Wire.Lease lease = server.leases.remove();
        assertThat(lease.getPayloadsLeftOut()).isTrue();
        assertThat(bodies(lease)).containsExactly("", "");
        Wire.FetchPayloads fetch = Wire.FetchPayloads.newBuilder()
                .setLeaseId(lease.getId())
                .setFirst(1)
                .build();
        assertThat(sendAs(server, Wire.Request.newBuilder().setFetchPayloads(fetch))
                        .getPayloadsList())
                .map(payload -> (char) payload.byteAt(0) + " " + payload.size())
                .containsExactly("b " + (4 << 20));
        assertThat(send(Wire.Request.newBuilder().setFetchPayloads(fetch)).result())
                .isEqualTo("NOT_FOUND");
    }

    @Test
    void theStoreKeepsItsVersionUntilANewerClientHasSpoken() {
        send(serve("mq"));
        send(commit(
                begin(), message(id(), "mq", "", "m").toBuilder().clearMessage().build()));
        assertThat(new StateStore(replicas.storage).meta().getVersion()).isEqualTo(1);

        send(commit(begin(), message(id(), "mq", "", "m")));
        pass(1);
        assertThat(new StateStore(replicas.storage).meta().getVersion()).isEqualTo(2);
    }

    private void delayAll(RecordingCaller server) {
        Wire.Lease lease = server.leases.remove();
        Wire.Report.Builder report = Requests.report(lease);
        lease.getItemsList().forEach(item -> report.addDelays(delayed(item)));
        report(report);
    }

    private List<String> drain(RecordingCaller server) {
        List<String> bodies = new ArrayList<>();
        while (!server.leases.isEmpty()) {
            bodies.addAll(bodies(finish(server)));
        }
        return bodies;
    }

    private TransactionDetail show(RawXid xid) {
        return new StateInspector(replicas.leader.state(), leadership, Instant.ofEpochMilli(now)).transaction(xid);
    }
}
