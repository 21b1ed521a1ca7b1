package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClient;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;

@SuppressWarnings({"removal", "deprecation"}) // RestTemplate, from Spring 7.1 on.
class HttpTest {
    private static final HttpClient HTTP = HttpClient.newHttpClient();
    private static final ParticipantReads READS = new ParticipantReads();
    private static TestApplication stock;
    private static TestApplication caller;

    @RestController
    static class Stock {
        private final JdbcTemplate jdbc;
        private final Tenon tenon;

        Stock(DataSource source, Tenon tenon) {
            jdbc = TestApplication.createItems(source);
            jdbc.execute("create table unread (id int primary key)");
            this.tenon = tenon;
        }

        @GetMapping("/insert")
        String insert() {
            jdbc.update("insert into item values (1)");
            return "inserted";
        }

        @GetMapping("/held")
        boolean held() {
            // No commit is held on a table that transactions query.
            jdbc.update("insert into unread values (1)");
            return !Client.of(tenon).current().held().isEmpty();
        }

        @GetMapping("/count")
        String count() {
            return READS.count(jdbc);
        }

        @GetMapping("/xid")
        String xid() {
            return tenon.current().map(Object::toString).orElse("none");
        }

        @GetMapping("/callable")
        Callable<String> callable() {
            return this::insert;
        }

        @GetMapping("/handled")
        String handled() {
            throw new ArithmeticException(insert());
        }

        @GetMapping("/unhandled")
        String unhandled() {
            throw new IllegalStateException(insert());
        }

        @GetMapping("/status")
        ResponseEntity<String> status() {
            return ResponseEntity.internalServerError().body(insert());
        }

        @GetMapping("/status-callable")
        Callable<ResponseEntity<String>> statusCallable() {
            return this::status;
        }

        @GetMapping("/failed-callable")
        Callable<String> failedCallable() {
            return this::handled;
        }

        @GetMapping("/failed-future")
        CompletableFuture<String> failedFuture() {
            return CompletableFuture.failedFuture(new ArithmeticException(insert()));
        }

        @GetMapping("/flushed")
        void flushed(HttpServletResponse response) throws IOException {
            response.getWriter().append(insert()).close();
            response.flushBuffer();
            tenon.begin().rollback();
        }

        @ExceptionHandler(ArithmeticException.class)
        String apologise() {
            return "sorry";
        }
    }

    @FeignClient(name = "stock", url = "${stock.url}")
    interface StockClient {
        @GetMapping("/insert")
        String insert();

        @GetMapping("/count")
        String count();
    }

    @EnableFeignClients(clients = StockClient.class)
    static class Caller {
        @Bean
        RestTemplate plainTemplate() {
            return new RestTemplate();
        }

        @Bean
        RestClient plainClient() {
            return RestClient.create();
        }
    }

    @BeforeAll
    static void start() {
        stock = TestApplication.serve(
                Stock.class, "tenon.hold-time=1m", "server.tomcat.threads.max=1", "server.tomcat.threads.min-spare=1");
        caller = TestApplication.serve(Caller.class, "stock.url=" + stock.url(), "tenon.accept-xid=false");
    }

    @AfterAll
    static void stop() {
        caller.close();
        stock.close();
    }

    @BeforeEach
    void clear() {
        stock.jdbc().update("delete from item");
    }

    @Test
    void aReadConflictInTheCalleeReachesTheCallerAndIsRetried() {
        READS.assertConflictReachesCaller(
                caller, stock, () -> caller.bean(StockClient.class).count());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"RestClient.Builder", "RestClient", "RestTemplateBuilder", "RestTemplate", "Feign", "Callable"})
    void theCalleesWriteFollowsTheCallersDecision(String client) {
        caller.rollBack(() -> {
            assertThat(call(client)).isEqualTo("inserted");
            assertThat(TestApplication.items(stock.jdbc())).containsExactly(1);
        });
        assertThat(TestApplication.items(stock.jdbc())).isEmpty();

        caller.tenon().run(() -> call(client));
        assertThat(TestApplication.items(stock.jdbc())).containsExactly(1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/handled", "/unhandled", "/status", "/status-callable", "/failed-callable", "/failed-future"})
    void aFailedParticipantRollsBackThoughTheCallerCommits(String path) throws Exception {
        GlobalTransaction transaction = caller.tenon().begin();
        get(stock.url() + path, transaction.xid().toString());

        assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
        await().untilAsserted(
                        () -> assertThat(TestApplication.items(stock.jdbc())).isEmpty());
        assertThat(get(stock.url() + "/xid").body()).isEqualTo("none");
    }

    @Test
    void theCalleesCommitIsHeldUntilItsPartCompletes() {
        caller.rollBack(() -> {
            assertThat(caller.bean(RestTemplate.class).getForObject(stock.url() + "/held", Boolean.class))
                    .isTrue();
            assertThat(stock.jdbc().queryForList("select id from unread", Integer.class))
                    .containsExactly(1);
        });

        assertThat(stock.jdbc().queryForList("select id from unread", Integer.class))
                .isEmpty();
    }

    @Test
    void noSuccessReachesTheCallerBeforeThePartIsComplete() throws Exception {
        try (GlobalTransaction transaction = caller.tenon().begin()) {
            HttpResponse<String> response =
                    get(stock.url() + "/flushed", transaction.xid().toString());

            assertThat(response.statusCode()).isEqualTo(500);
            assertThat(response.body()).doesNotContain("inserted");
        }
    }

    @Test
    void aBadHeaderIsRejectedBeforeAnythingRuns() throws Exception {
        String first =
                caller.tenon().call(() -> caller.tenon().current().orElseThrow().toString());
        String second =
                caller.tenon().call(() -> caller.tenon().current().orElseThrow().toString());

        for (String[] values : new String[][] {{""}, {"<b>x</b>"}, {first.substring(1)}, {first, second}}) {
            HttpResponse<String> response = get(stock.url() + "/insert", values);
            assertThat(response.statusCode()).isEqualTo(400);
            assertThat(response.body()).contains("Tenon-Xid").doesNotContain("<b>");
        }
        assertThat(get(stock.url() + "/insert", first).statusCode()).isEqualTo(500);
        assertThat(TestApplication.items(stock.jdbc())).isEmpty();
        assertThat(get(caller.url() + "/", first).body()).contains("tenon.accept-xid=false");
    }

    private static String call(String client) {
        String url = stock.url() + "/insert";
        return switch (client) {
            case "RestClient.Builder" ->
                caller.bean(RestClient.Builder.class)
                        .build()
                        .get()
                        .uri(url)
                        .retrieve()
                        .body(String.class);
            case "RestClient" ->
                caller.bean(RestClient.class).get().uri(url).retrieve().body(String.class);
            case "RestTemplateBuilder" -> builtTemplate().getForObject(url, String.class);
            case "RestTemplate" -> caller.bean(RestTemplate.class).getForObject(url, String.class);
            case "Feign" -> caller.bean(StockClient.class).insert();
            default -> caller.bean(RestTemplate.class).getForObject(stock.url() + "/callable", String.class);
        };
    }

    /** The builder's package differs between the generations of Boot. */
    private static RestTemplate builtTemplate() {
        Object builder = caller.bean("restTemplateBuilder", Object.class);
        try {
            return (RestTemplate) builder.getClass().getMethod("build").invoke(builder);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static HttpResponse<String> get(String url, String... xids) throws Exception {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url));
        for (String xid : xids) {
            request.header(Tenon.XID_HEADER, xid);
        }
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
    }
}
