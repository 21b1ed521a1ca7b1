package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tenon.client.Tenon;
import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.core.ServerLimits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketException;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One connection's bad manners cost no other connection anything. */
class MisbehavingClientTest {
    final Address address = InProcessNodes.freeAddresses(1).get(0);

    @AutoClose
    final InProcessNodes nodes = new InProcessNodes();

    @ParameterizedTest
    @ValueSource(strings = {"7fffffff", "ffffffff", "00000003ffffff", "474554202f20485454502f312e310d0a"})
    void aMalformedFrameClosesOnlyItsOwnConnection(String hex) throws IOException {
        nodes.start(address, List.of());
        try (RawClient polite = greeted();
                RawClient rude = greeted()) {
            rude.socket.getOutputStream().write(HexFormat.of().parseHex(hex));

            assertThat(rude.readToEnd()).isEmpty();
            polite.send(count());
            assertThat(polite.read().getResponse().hasCensus()).isTrue();
        }
    }

    @Test
    void aNewerClientIsToldWhichSideToUpgrade() throws IOException {
        nodes.start(address, List.of());
        try (RawClient newer = new RawClient(address.toString())) {
            Wire.ServerFrame answer =
                    newer.greet(Wire.Hello.newBuilder().setOldestVersion(98).setNewestVersion(99));

            assertThat(answer.getRejection().getCode()).isEqualTo(Wire.Rejection.Code.NO_COMMON_VERSION);
        }
    }

    @Test
    void aConnectionAboveTheLimitIsRefusedByName() throws IOException {
        nodes.limits = ServerLimits.DEFAULTS.with(ServerLimits.Limit.MAX_CONNECTIONS, 1);
        nodes.start(address, List.of());
        try (RawClient only = greeted();
                Tenon extra = Tenon.connect(address.toString())) {
            assertThatThrownBy(extra::begin).hasMessageContaining("max-connections");
        }
        eventually().until(() -> RawClient.isWelcomeAt(address.toString()));
    }

    @Test
    void aFloodIsSlowedAndEveryRequestInItIsAnswered() throws Exception {
        nodes.start(address, List.of());
        int requests = 150_000;
        try (RawClient flood = greeted()) {
            CompletableFuture<Void> sending = CompletableFuture.runAsync(() -> sendCounts(flood, requests));

            for (int i = 0; i < requests; i++) {
                assertThat(flood.read().getResponse().hasCensus()).isTrue();
            }
            sending.get();
        }
    }

    @Test
    @Tag("slow")
    void aClientThatNeverReadsIsCutOff() throws Exception {
        nodes.start(address, List.of());
        try (RawClient deaf = greeted();
                Tenon tenon = CoordinatorLauncher.patientClient(address.toString());
                BackgroundCommits traffic = new BackgroundCommits(tenon)) {
            assertThatThrownBy(() -> sendCounts(deaf, 20_000_000)).hasCauseInstanceOf(SocketException.class);

            traffic.assertThatNoneFailedOrWasLost();
        }
    }

    private RawClient greeted() throws IOException {
        RawClient client = new RawClient(address.toString());
        assertThat(client.greet().hasWelcome()).isTrue();
        return client;
    }

    private static void sendCounts(RawClient client, int requests) {
        try {
            for (int i = 0; i < requests; i++) {
                client.send(count().setId(i));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Wire.Request.Builder count() {
        return Wire.Request.newBuilder().setCount(Wire.Count.getDefaultInstance());
    }
}
