package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.testkit.Ports;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.apache.dubbo.config.annotation.DubboReference;
import org.apache.dubbo.config.annotation.DubboService;
import org.apache.dubbo.config.spring.context.annotation.EnableDubbo;
import org.apache.dubbo.rpc.RpcContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;

class DubboTest {
    /** 127.0.0.1 as one number. Given the usual spelling, Dubbo listens on every interface. */
    private static final String LOOPBACK = "2130706433";

    private static final ParticipantReads READS = new ParticipantReads();

    private static TestApplication app;
    private static Stock stock;

    public interface Stock {
        CompletableFuture<String> insert(String ending);

        String count();
    }

    public static class StockService implements Stock {
        private final JdbcTemplate jdbc;

        StockService(JdbcTemplate jdbc) {
            this.jdbc = jdbc;
        }

        @Override
        public String count() {
            return READS.count(jdbc);
        }

        @Override
        public CompletableFuture<String> insert(String ending) {
            jdbc.update("insert into item values (1)");
            return switch (ending) {
                case "throw" -> throw new IllegalStateException("no stock");
                case "fail later" -> new CompletableFuture<String>().orTimeout(100, TimeUnit.MILLISECONDS);
                default -> CompletableFuture.completedFuture("inserted");
            };
        }
    }

    @EnableDubbo(scanBasePackages = "dev.tenon.spring.none")
    static class Beans {
        @DubboReference(
                url = "dubbo://127.0.0.1:${dubbo.protocol.port}",
                injvm = false,
                retries = 0,
                timeout = 30_000,
                check = false)
        Stock remote;

        @Bean
        @DubboService(scope = "remote", register = false)
        StockService stockService(DataSource source) {
            return new StockService(TestApplication.createItems(source));
        }
    }

    @BeforeAll
    static void start() {
        // Keeps Dubbo from probing the machine's interfaces for an address to advertise.
        System.setProperty("dubbo.network.interface.ignored", ".*");
        app = TestApplication.start(
                Beans.class,
                "logging.level.org.apache.dubbo.common.utils.NetUtils=off",
                "dubbo.application.name=starter-tests",
                "dubbo.application.qos-enable=false",
                "dubbo.application.enable-file-cache=false",
                "dubbo.application.logger=slf4j",
                "dubbo.application.register-mode=interface",
                "dubbo.application.shutwait=100",
                "dubbo.registry.address=N/A",
                "dubbo.protocol.name=dubbo",
                "dubbo.protocol.host=" + LOOPBACK,
                "dubbo.protocol.port=" + Ports.free());
        stock = app.bean(Beans.class).remote;
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void clear() {
        app.jdbc().update("delete from item");
    }

    @Test
    void theCalleesWriteFollowsTheCallersDecision() {
        app.rollBack(() -> assertThat(stock.insert("answer").join()).isEqualTo("inserted"));
        assertThat(TestApplication.items(app.jdbc())).isEmpty();

        app.tenon().run(() -> stock.insert("answer").join());
        assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
    }

    @Test
    void aReadConflictInTheCalleeReachesTheCallerAndIsRetried() {
        READS.assertConflictReachesCaller(app, app, stock::count);
    }

    @ParameterizedTest
    @ValueSource(strings = {"throw", "fail later"})
    void aFailedParticipantRollsBackThoughTheCallerCommits(String ending) {
        GlobalTransaction transaction = app.tenon().begin();
        assertThatThrownBy(() -> stock.insert(ending).join())
                .hasStackTraceContaining(ending.equals("throw") ? "no stock" : "Timeout");

        assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        await().untilAsserted(
                        () -> assertThat(TestApplication.items(app.jdbc())).isEmpty());
    }

    @Test
    void anXidThatIsOnlyHandedOnIsDropped() {
        try (GlobalTransaction transaction = app.tenon().begin()) {
            String xid = transaction.xid().toString();
            CompletableFuture.runAsync(
                            () -> {
                                RpcContext.getServerAttachment().setAttachment("tenon-xid", xid);
                                stock.insert("answer").join();
                            },
                            task -> new Thread(task).start())
                    .join();
        }

        assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
    }
}
