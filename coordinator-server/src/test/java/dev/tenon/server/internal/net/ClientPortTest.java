package dev.tenon.server.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.Address;
import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Wire;
import dev.tenon.server.TenonServer;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An application cannot do what only an operator may, as that would leave nothing in the audit trail. */
class ClientPortTest {
    @AutoClose
    private TenonServer server;

    @AutoClose
    private final Socket socket = new Socket();

    private Wire.Welcome welcome;
    private long lastId;

    @BeforeEach
    void connect(@TempDir Path data) throws IOException {
        server = TenonServer.builder().dataDirectory(data).listen("127.0.0.1:0").start();
        socket.connect(Address.parse(server.address()).resolve());
        socket.setSoTimeout(30_000);
        Wire.Hello.Builder hello = Wire.Hello.newBuilder().setOldestVersion(1).setNewestVersion(1);
        welcome = exchange(Wire.ClientFrame.newBuilder().setHello(hello)).getWelcome();
    }

    @Test
    void anApplicationCannotRetireAResource() throws IOException {
        assertThat(serve("jdbc:first").hasFailure()).isFalse();

        Wire.Response response =
                ask(Wire.Request.newBuilder().setRetire(Wire.Retire.newBuilder().setResource("orders")));

        assertThat(response.getFailure().getCode()).isEqualTo(Wire.Failure.Code.INVALID);
        assertThat(response.getFailure().getMessage()).contains("tenon resources retire");
        assertThat(serve("jdbc:second").getFailure().getCode()).isEqualTo(Wire.Failure.Code.RESOURCE_CONFLICT);
    }

    @Test
    void anApplicationCannotRollBackInAnOperatorsName() throws IOException {
        RawXid xid = new RawXid(welcome.getNow() + 60_000, welcome.getClusterId(), 1, 1);
        Wire.Request.Builder request = Wire.Request.newBuilder().setXid(xid.toByteString());

        Wire.Response response =
                ask(request.setRollback(Wire.Rollback.newBuilder().setCause(Wire.Cause.OPERATOR)));

        assertThat(response.getFailure().getCode()).isEqualTo(Wire.Failure.Code.INVALID);
        assertThat(response.getFailure().getMessage()).contains("tenon tx rollback");
        assertThat(ask(request.setQuery(Wire.Query.getDefaultInstance()))
                        .getVerdict()
                        .getDecision())
                .isEqualTo(Wire.Decision.UNDECIDED);
        assertThat(ask(request.setRollback(Wire.Rollback.getDefaultInstance()))
                        .getVerdict()
                        .getDecision())
                .isEqualTo(Wire.Decision.ROLLED_BACK);
    }

    private Wire.Response serve(String identity) throws IOException {
        Wire.Resource.Builder resource =
                Wire.Resource.newBuilder().setName("orders").setIdentity(identity);
        return ask(Wire.Request.newBuilder()
                .setServe(Wire.Serve.newBuilder().setResource(resource).setCommitSlots(1)));
    }

    private Wire.Response ask(Wire.Request.Builder request) throws IOException {
        Wire.Response response = exchange(Wire.ClientFrame.newBuilder().setRequest(request.setId(++lastId)))
                .getResponse();
        assertThat(response.getId()).isEqualTo(lastId);
        return response;
    }

    private Wire.ServerFrame exchange(Wire.ClientFrame.Builder frame) throws IOException {
        byte[] bytes = frame.build().toByteArray();
        DataOutputStream out = new DataOutputStream(socket.getOutputStream());
        out.writeInt(bytes.length);
        out.write(bytes);
        DataInputStream in = new DataInputStream(socket.getInputStream());
        Wire.ServerFrame answer;
        do {
            answer = Wire.ServerFrame.parseFrom(in.readNBytes(in.readInt()));
        } while (answer.hasHeartbeat());
        return answer;
    }
}
