package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.ChildJvm;
import dev.tenon.testkit.ChildProcess;
import dev.tenon.testkit.Readiness;
import dev.tenon.testkit.Scratch;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Clients that stay within every count limit, against coordinator processes with small heaps. */
@Timeout(300)
class FullHeapTest {
    private static final String REFUSED = "Refused by the coordinator's limit max-state-mb";

    private final Scratch data = new Scratch("full-heap");
    private final List<String> addresses =
            Stream.generate(CoordinatorLauncher::freeAddress).limit(3).toList();
    private final String address = addresses.get(0);
    private final List<ChildProcess> started = new ArrayList<>();

    @AfterEach
    void stop() {
        started.forEach(ChildProcess::close);
        data.close();
    }

    @Test
    void aNodeThatIsFullRefusesByNameAndFinishesWhatItAcceptedAfterARestart() throws IOException {
        ChildProcess node = start(node(0, 128));
        List<Wire.Request.Builder> accepted;
        try (BulkClient client = new BulkClient(address)) {
            accepted = fill(client, 200, () -> client.write(1, 16), REFUSED);
        }
        assertThat(accepted.size()).isGreaterThan(4000);
        assertThat(metric("tenon_state_bytes") / metric("tenon_state_limit_bytes"))
                .isBetween(0.85, 0.875);
        assertThat(metric("tenon_refusals_total{reason=\"limit\"}")).isGreaterThanOrEqualTo(200);
        assertThat(admin("/api/v1/locks?limit=1000"))
                .hasSizeGreaterThan(100_000)
                .endsWith("}\n");

        try (Tenon tenon = CoordinatorLauncher.patientClient(address)) {
            RecordingResourceManager notes = new RecordingResourceManager(tenon, "notes");
            assertThatThrownBy(() -> tenon.run(() -> notes.write("r".repeat(500))))
                    .hasMessageContaining(REFUSED);
            assertThatThrownBy(() -> CoordinatorLauncher.commit(tenon, notes, "refused"))
                    .isInstanceOf(RolledBackException.class)
                    .hasMessageContaining(REFUSED);

            node.restart();
            node.awaitLine(CoordinatorLauncher.READY);
            repeatAndCommit(address, accepted);
            CoordinatorLauncher.commit(tenon, notes, "resumed");
            eventually().until(() -> notes.committed.equals(List.of("resumed")));
        }
    }

    @Test
    @Tag("slow")
    void longKeysFitTheSmallestMemberEvenIfItIsDownAndTheLeaderChanges() throws IOException {
        String peers = String.join(",", addresses);
        List<ChildProcess> large = List.of(member(0, 512, peers), member(1, 512, peers));
        ChildProcess small = member(2, 192, peers);
        for (int i = 0; i < addresses.size(); i++) {
            Readiness.await(started.get(i), Address.parse(addresses.get(i)).port());
        }
        eventually().until(() -> isSmallestKnown(leader()));
        small.kill();
        large.forEach(ChildProcess::restart);

        List<Wire.Request.Builder> accepted;
        try (BulkClient client = new BulkClient(leader())) {
            accepted = fill(client, 4, () -> client.write(1000, 500), "the member " + addresses.get(2));
        }

        // Only the small member and one other are left, and both begin from their disks.
        large.get(0).kill();
        large.get(1).restart();
        small.restart();
        Readiness.await(small, Address.parse(addresses.get(2)).port());
        repeatAndCommit(leader(), accepted);
        assertThat(small.isAlive()).isTrue();
    }

    @Test
    @Tag("slow")
    void manyLargeMessagesAtOnceAreTakenInTurnAndLeasedInTurn() throws Exception {
        int connections = 150;
        ChildProcess node = start(node(0, 256));
        ByteString message = BulkClient.noise(6_000_000);
        Callable<Wire.Response> send = () -> {
            try (BulkClient client = new BulkClient(address)) {
                return client.call(BulkClient.commit(client.begin(), message));
            }
        };
        ExecutorService senders = Executors.newFixedThreadPool(connections);
        try {
            for (Future<Wire.Response> sent : senders.invokeAll(Collections.nCopies(connections, send))) {
                assertThat(sent.get().getVerdict().getDecision()).isEqualTo(Wire.Decision.COMMITTED);
            }
        } finally {
            senders.shutdownNow();
        }

        node.restart();
        node.awaitLine(CoordinatorLauncher.READY);
        // This one has slots for 64 messages, and reads none.
        try (RawClient deaf = new RawClient(address);
                BulkClient client = new BulkClient(address)) {
            deaf.greet();
            deaf.send(BulkClient.serve());
            assertThat(deaf.read().getResponse().hasFailure()).isFalse();
            assertThat(client.finishAll()).isEqualTo((long) connections * message.size());
        }
        assertThat(node.isAlive()).isTrue();
    }

    @Test
    @Tag("slow")
    void aLeaderSendsASnapshotThatIsLargerThanItsHeap() throws IOException {
        String peers = String.join(",", addresses);
        List<ChildProcess> members = List.of(member(0, 128, peers), member(1, 128, peers), member(2, 128, peers));
        for (int i = 0; i < addresses.size(); i++) {
            Readiness.await(members.get(i), Address.parse(addresses.get(i)).port());
        }
        int behind = (addresses.indexOf(leader()) + 1) % 3;
        members.get(behind).kill();
        ByteString message = BulkClient.noise(1_000_000);
        try (BulkClient client = new BulkClient(leader())) {
            for (int i = 0; i < 220; i++) {
                assertThat(client.call(BulkClient.commit(client.begin(), message))
                                .getVerdict()
                                .getDecision())
                        .isEqualTo(Wire.Decision.COMMITTED);
            }
        }

        members.get(behind).restart();

        eventually()
                .ignoreExceptions()
                .until(() -> !members.stream().allMatch(ChildProcess::isAlive)
                        || CoordinatorLauncher.files(data.resolve("node-" + behind), "snapshot-").stream()
                                .anyMatch(snapshot -> snapshot.getParent().endsWith("sm")));
        assertThat(members).allMatch(ChildProcess::isAlive);
    }

    @Test
    void aFrameOfMillionsOfEmptyFieldsClosesOnlyItsConnection() throws IOException {
        ChildProcess node = start(node(0, 128));
        try (BulkClient polite = new BulkClient(address);
                RawClient rude = new RawClient(address)) {
            rude.greet();
            rude.send(polite.begin()
                    .setEnlist(Wire.Enlist.newBuilder()
                            .addAllBranches(Collections.nCopies(4_000_000, Wire.Branch.getDefaultInstance()))));

            assertThat(rude.readToEnd()).isEmpty();
            assertThat(polite.census().getLiveTransactions()).isZero();
            assertThat(node.output()).contains("so many fields");
        }
    }

    @Test
    @Tag("slow")
    void aNodeThatIsGivenTooSmallAHeapForItsStateSaysSoAndLosesNothing() throws IOException {
        ChildProcess roomy = start(node(0, 384));
        List<Wire.Request.Builder> accepted;
        try (BulkClient client = new BulkClient(address)) {
            accepted = fill(client, 10, () -> client.write(2000, 40), REFUSED);
        }
        roomy.kill();

        ChildProcess cramped = node(0, 128).start("cramped");
        started.add(cramped);
        assertThat(cramped.awaitExit()).isOne();
        assertThat(cramped.output()).contains("MB is too small for the unfinished transactions");

        roomy.restart();
        roomy.awaitLine(CoordinatorLauncher.READY);
        try (BulkClient client = new BulkClient(address)) {
            assertThat(client.census().getLocks()).isEqualTo(2000L * accepted.size());
        }
    }

    /** Returns the requests that were accepted, once a whole round of them is refused. */
    private static List<Wire.Request.Builder> fill(
            BulkClient client, int round, Supplier<Wire.Request.Builder> work, String refusal) throws IOException {
        List<Wire.Request.Builder> accepted = new ArrayList<>();
        for (int before = -1; accepted.size() > before; ) {
            before = accepted.size();
            List<Wire.Request.Builder> requests =
                    Stream.generate(work).limit(round).toList();
            List<Wire.Response> responses = client.call(requests);
            for (int i = 0; i < round; i++) {
                if (responses.get(i).hasFailure()) {
                    assertThat(responses.get(i).getFailure().getMessage()).contains(REFUSED, refusal);
                } else {
                    accepted.add(requests.get(i));
                }
            }
        }
        assertThat(client.census().getLiveTransactions()).isEqualTo(accepted.size());
        return accepted;
    }

    private static void repeatAndCommit(String leader, List<Wire.Request.Builder> accepted) throws IOException {
        ByteString message = BulkClient.noise(100);
        try (BulkClient client = new BulkClient(leader)) {
            assertThat(client.census().getLiveTransactions()).isEqualTo(accepted.size());
            assertThat(client.call(accepted)).noneMatch(Wire.Response::hasFailure);
            assertThat(client.call(accepted.stream()
                            .map(request -> BulkClient.commit(request, message))
                            .toList()))
                    .allMatch(response -> response.getVerdict().getDecision() == Wire.Decision.COMMITTED);
            assertThat(client.finishAll()).isEqualTo((long) accepted.size() * message.size());
        }
    }

    /** Whether a claim is refused that only the large members have room for. */
    private boolean isSmallestKnown(String leader) throws IOException {
        try (BulkClient client = new BulkClient(leader)) {
            Wire.Request.Builder probe = client.write(260_000, 16);
            probe.getEnlistBuilder()
                    .clearBranches()
                    .getClaimBuilder()
                    .getLocksBuilder(0)
                    .setMode(Wire.LockMode.CHECK);
            return client.call(probe).getFailure().getMessage().contains(addresses.get(2));
        }
    }

    private double metric(String name) throws IOException {
        return admin("/metrics")
                .lines()
                .filter(line -> line.startsWith(name + " "))
                .mapToDouble(line -> Double.parseDouble(line.substring(name.length())))
                .findFirst()
                .orElseThrow();
    }

    private String admin(String path) throws IOException {
        Address clients = Address.parse(address);
        URI uri = URI.create("http://" + clients.host() + ":" + (clients.port() + 2) + path);
        try (InputStream reply = uri.toURL().openStream()) {
            return new String(reply.readAllBytes(), StandardCharsets.UTF_8);
        }
    }

    private String leader() {
        return eventually()
                .until(
                        () -> addresses.stream().filter(RawClient::isWelcomeAt).findFirst(),
                        leader -> leader.isPresent())
                .orElseThrow();
    }

    private ChildProcess member(int number, int heapMegabytes, String peers) {
        ChildProcess member =
                node(number, heapMegabytes).arguments("--peers", peers).start("member");
        started.add(member);
        return member;
    }

    private ChildProcess start(ChildJvm command) {
        ChildProcess node = CoordinatorLauncher.start(command);
        started.add(node);
        return node;
    }

    private ChildJvm node(int number, int heapMegabytes) {
        return CoordinatorLauncher.command(data.resolve("node-" + number), addresses.get(number))
                .options("-Xmx" + heapMegabytes + "m", "-XX:+ExitOnOutOfMemoryError");
    }
}
