package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.testkit.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContradictedDecisionTest {
    @Test
    void aNoticeAfterAMissingMarkerChangesNothingAndIsLoggedAsAnError(@TempDir Path data) throws IOException {
        String address = CoordinatorLauncher.freeAddress();
        try (ChildProcess server = CoordinatorLauncher.start(CoordinatorLauncher.command(data, address));
                RawClient client = new RawClient(address)) {
            Wire.Welcome welcome = client.greet(
                            Wire.Hello.newBuilder().setOldestVersion(2).setNewestVersion(2))
                    .getWelcome();
            RawXid xid = new RawXid(welcome.getNow() + 60_000, welcome.getClusterId(), 1, 1);
            Wire.Request.Builder request = Wire.Request.newBuilder().setXid(xid.toByteString());
            Wire.Commit.Builder commit = Wire.Commit.newBuilder();
            commit.getDeciderBuilder()
                    .setMarker(7)
                    .getResourceBuilder()
                    .setName("db")
                    .setIdentity("test");
            Wire.Report.Builder missing = Wire.Report.newBuilder().setResource("db");
            missing.addLooksBuilder()
                    .getMarkerBuilder()
                    .setXid(xid.toByteString())
                    .setId(7);
            assertThat(ask(client, request.setCommit(commit)).getDelegated()).isTrue();
            ask(client, request.setReport(missing));

            ask(
                    client,
                    request.setMarkerCommitted(Wire.MarkerCommitted.newBuilder().setMarker(7)));

            assertThat(server.awaitLine("ended the other way")).contains("ERROR", xid + " is ROLLED_BACK");
            assertThat(ask(client, request.setQuery(Wire.Query.getDefaultInstance()))
                            .getVerdict()
                            .getCause())
                    .isEqualTo(Wire.Cause.MARKER_MISSING);
        }
    }

    private static Wire.Response ask(RawClient client, Wire.Request.Builder request) throws IOException {
        client.send(request);
        return client.read().getResponse();
    }
}
