package dev.tenon.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptor;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerInterceptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GrpcTest {
    private static final MethodDescriptor<String, String> INSERT = MethodDescriptor.newBuilder(new Text(), new Text())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("stock/insert")
            .build();

    private static final ParticipantReads READS = new ParticipantReads();

    private static TestApplication app;
    private static Server server;
    private static ManagedChannel bare;
    private static Channel channel;

    static class None {}

    @BeforeAll
    static void start() throws IOException {
        app = TestApplication.start(None.class);
        TestApplication.createItems(app.bean(DataSource.class));
        server = NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))
                .addService(ServerServiceDefinition.builder("stock")
                        .addMethod(INSERT, ServerCalls.asyncUnaryCall(GrpcTest::insert))
                        .build())
                .intercept(app.bean("tenonGrpcServerInterceptor", ServerInterceptor.class))
                .build()
                .start();
        bare = NettyChannelBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), server.getPort()))
                .usePlaintext()
                .build();
        channel = ClientInterceptors.intercept(bare, app.bean("tenonGrpcClientInterceptor", ClientInterceptor.class));
    }

    @AfterAll
    static void stop() {
        bare.shutdownNow();
        server.shutdownNow();
        app.close();
    }

    @BeforeEach
    void clear() {
        app.jdbc().update("delete from item");
    }

    @Test
    void theCalleesWriteFollowsTheCallersDecision() {
        app.rollBack(() -> assertThat(call(channel, "answer")).isEqualTo("inserted"));
        assertThat(TestApplication.items(app.jdbc())).isEmpty();

        app.tenon().run(() -> call(channel, "answer"));
        assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
    }

    @Test
    void aReadConflictInTheCalleeReachesTheCallerAndIsRetried() {
        READS.assertConflictReachesCaller(app, app, () -> call(channel, "count"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"throw", "error", "error from another thread", "answer, then fail"})
    void aFailedParticipantRollsBackThoughTheCallerCommits(String ending) {
        GlobalTransaction transaction = app.tenon().begin();
        assertThatThrownBy(() -> call(channel, ending)).isInstanceOf(StatusRuntimeException.class);

        assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        await().untilAsserted(
                        () -> assertThat(TestApplication.items(app.jdbc())).isEmpty());
    }

    @Test
    void aMalformedXidIsRejected() {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of(Tenon.XID_HEADER, Metadata.ASCII_STRING_MARSHALLER), "nonsense");
        Channel wrong = ClientInterceptors.intercept(bare, MetadataUtils.newAttachHeadersInterceptor(headers));

        assertThatThrownBy(() -> call(wrong, "answer")).hasMessageStartingWith("INVALID_ARGUMENT");
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    private static String call(Channel through, String ending) {
        return ClientCalls.blockingUnaryCall(through, INSERT, CallOptions.DEFAULT, ending);
    }

    private static void insert(String ending, StreamObserver<String> answer) {
        if (ending.equals("count")) {
            answer.onNext(READS.count(app.jdbc()));
            answer.onCompleted();
            return;
        }
        app.jdbc().update("insert into item values (1)");
        switch (ending) {
            case "throw" -> throw new IllegalStateException("no stock");
            case "error" -> answer.onError(Status.NOT_FOUND.asException());
            case "error from another thread" ->
                new Thread(() -> answer.onError(Status.NOT_FOUND.asException())).start();
            default -> {
                answer.onNext("inserted");
                answer.onCompleted();
                if (ending.endsWith("fail")) {
                    app.tenon().begin().rollback();
                }
            }
        }
    }

    private static final class Text implements MethodDescriptor.Marshaller<String> {
        @Override
        public InputStream stream(String value) {
            return new ByteArrayInputStream(value.getBytes(UTF_8));
        }

        @Override
        public String parse(InputStream stream) {
            try {
                return new String(stream.readAllBytes(), UTF_8);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
