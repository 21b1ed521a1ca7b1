package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Status;
import dev.tenon.client.Xid;
import dev.tenon.tcc.NeedsOperatorException;
import dev.tenon.tcc.TccBranch;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** {@code @Tcc} and {@code @SagaStep}. */
class TccActionsTest {
    private static final List<Line> LINES = List.of(new Line("tea", new BigDecimal("2.50")));

    @AutoClose
    private static TestApplication app;

    private static Shop shop;

    record Line(String sku, BigDecimal price) {}

    @Import(RetryingAdvice.class)
    static class Shop {
        private final List<String> calls = new CopyOnWriteArrayList<>();

        @Autowired
        JdbcTemplate jdbc;

        @Autowired
        TccBranch branch;

        @Tcc(confirm = "sell", cancel = "release")
        @Transactional
        public String reserve(int id, List<Line> lines) throws IOException {
            jdbc.update("insert into item values (?)", id);
            if (lines.isEmpty()) {
                throw new IOException("nothing to reserve");
            }
            return branch.key();
        }

        @SuppressWarnings("UnusedMethod") // Tenon calls it by name.
        private void sell(int id, List<Line> lines) {
            jdbc.update("update item set id = id + 100 where id = ?", id);
            calls.add("sell " + lines.get(0).price() + " " + branch.key());
        }

        @SuppressWarnings("UnusedMethod") // Tenon calls it by name.
        private void release(int id, List<Line> lines) {
            calls.add("release " + jdbc.update("delete from item where id = ?", id) + " "
                    + lines.get(0).sku());
        }

        @GlobalTransactional
        @SagaStep(compensation = "unbook", external = true)
        public void book(String what) {
            if (what == null) {
                throw new IllegalArgumentException("what?");
            }
        }

        @SagaStep(compensation = "unbook")
        public void retried(String what) {
            calls.add("try " + jdbc.update("insert into item values (?)", calls.size()));
            throw new IllegalStateException(what);
        }

        void unbook(String what) {
            if ("flown".equals(what)) {
                throw new NeedsOperatorException("too late.");
            }
            calls.add("unbook " + what);
        }

        public List<String> calls() {
            return calls;
        }
    }

    static class Misspelt {
        @Tcc(confirm = "keep", cancel = "keep")
        public void hold(int id) {}

        void keep(long id) {}
    }

    static class Apart {
        @SagaStep(compensation = "undo")
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void act() {}

        void undo() {}
    }

    @BeforeAll
    static void start() {
        app = TestApplication.start(Shop.class);
        TestApplication.createItems(app.bean(DataSource.class));
        shop = app.bean(Shop.class);
    }

    @BeforeEach
    void clear() {
        app.jdbc().update("delete from item");
        shop.calls().clear();
    }

    @Test
    void aCommitConfirmsWithTypedArgumentsAndTheSameKey() throws Exception {
        String key = app.tenon().call(() -> shop.reserve(1, LINES));

        await().atMost(Duration.ofSeconds(60)).until(() -> TestApplication.items(app.jdbc()), List.of(101)::equals);
        assertThat(shop.calls()).containsExactly("sell 2.50 " + key);
    }

    @Test
    void aRetryOrAFallbackOnATryDoesNotCommitWhatFailed() {
        assertThatThrownBy(() -> app.tenon().run(() -> shop.retried("busy"))).hasMessage("busy");

        assertThat(shop.calls()).containsExactly("try 1");
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void aRollbackCancelsWhatWasTriedAndTheUndoLogLeavesItAlone() throws Exception {
        try (GlobalTransaction transaction = app.tenon().begin()) {
            shop.reserve(1, LINES);
            shop.book("hotel");
            assertThatThrownBy(() -> shop.reserve(2, List.of())).isInstanceOf(IOException.class);
            assertThat(TestApplication.items(app.jdbc())).containsExactly(1);
            transaction.rollback();
            awaitPhaseTwo(app, transaction.xid(), Status.PhaseTwo.DONE);
        }

        assertThat(shop.calls()).containsExactly("unbook hotel", "release 1 tea");
        assertThat(TestApplication.items(app.jdbc())).isEmpty();
    }

    @Test
    void anExternalStepThatThrewIsCompensated() {
        assertThatThrownBy(() -> shop.book(null)).hasMessage("what?");

        await().atMost(Duration.ofSeconds(60)).until(shop::calls, List.of("unbook null")::equals);
    }

    @Test
    void aCompensationCanAskForAnOperator() {
        try (GlobalTransaction transaction = app.tenon().begin()) {
            shop.book("flown");
            transaction.rollback();
            awaitPhaseTwo(app, transaction.xid(), Status.PhaseTwo.PARKED);
        }
    }

    @Test
    void aRestartedApplicationCancelsEvenIfItsBeansAreLazy() throws Exception {
        String[] same = {
            "spring.application.name=app-" + UUID.randomUUID(),
            "spring.datasource.url=" + TestApplication.newDatabase(),
            "spring.main.lazy-initialization=true"
        };
        try (GlobalTransaction transaction = app.tenon().begin()) {
            try (TestApplication first = TestApplication.start(Shop.class, same)) {
                TestApplication.createItems(first.bean(DataSource.class));
                first.tenon()
                        .join(transaction.xid(), () -> first.bean(Shop.class).reserve(1, LINES));
            }
            try (TestApplication second = TestApplication.start(Shop.class, same)) {
                transaction.rollback();
                awaitPhaseTwo(app, transaction.xid(), Status.PhaseTwo.DONE);
                assertThat(TestApplication.items(second.jdbc())).isEmpty();
            }
        }
    }

    @Test
    void anActionThatCouldNotWorkStopsTheStart() {
        assertThatThrownBy(() -> TestApplication.start(Misspelt.class))
                .hasStackTraceContaining("names 'keep', but the bean has no");
        assertThatThrownBy(() -> TestApplication.start(Apart.class))
                .hasStackTraceContaining("asks for another propagation");
    }

    private static void awaitPhaseTwo(TestApplication app, Xid xid, Status.PhaseTwo expected) {
        await().atMost(Duration.ofSeconds(60))
                .until(() -> app.tenon().status(xid).phaseTwo(), expected::equals);
    }
}
