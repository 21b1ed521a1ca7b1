package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.ReadConflictException;
import dev.tenon.spring.WalletApplication.Balances;
import dev.tenon.spring.WalletApplication.Card;
import dev.tenon.spring.WalletApplication.Cards;
import dev.tenon.spring.WalletApplication.Transactions;
import dev.tenon.spring.WalletApplication.Wallet;
import dev.tenon.testkit.Database;
import dev.tenon.testkit.Engine;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.apache.ibatis.session.SqlSession;
import org.apache.ibatis.session.SqlSessionFactory;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.orm.jpa.SharedEntityManagerCreator;

/** Two instances of a service, one with MyBatis and one with MyBatis-Plus. MariaDB's snapshots outlast an undo. */
@Tag("slow")
class SharedCachesTest {
    private static final String[] WRITES = {
        "update wallet set balance = 600, owner = 'amy' where id = 1",
        "delete from wallet_roles where wallet_id = 1",
        "update card set credit = 600 where id = 1"
    };

    private static Database database;
    private static TestApplication plain;
    private static TestApplication plus;

    /** Each reads a value that {@link #WRITES} changes, and says whether it is the changed one. */
    @SuppressWarnings("deprecation") // Hibernate 6 has no other way to load by a natural id.
    enum Cached {
        ENTITY(app -> entities(app).find(Wallet.class, 1).balance == 600),
        NONSTRICT_ENTITY(app -> entities(app).find(Card.class, 1).credit == 600),
        COLLECTION(app -> entities(app).find(Wallet.class, 1).roles.equals(Set.of())),
        NATURAL_ID(app -> entities(app)
                        .unwrap(Session.class)
                        .bySimpleNaturalId(Wallet.class)
                        .load("amy")
                != null),
        QUERY(app -> entities(app)
                .createQuery("select balance from Wallet where id = 1", Integer.class)
                .setHint("org.hibernate.cacheable", true)
                .getSingleResult()
                .equals(600)),
        MAPPER(app -> app.bean(Balances.class).of(1) == 600),
        NESTED_SELECT(app -> app.bean(Cards.class).walletOf(1).balance == 600);

        @SuppressWarnings("ImmutableEnumChecker")
        final Function<TestApplication, Boolean> read;

        Cached(Function<TestApplication, Boolean> read) {
            this.read = read;
        }

        boolean showsWrite(TestApplication app) {
            AtomicReference<Boolean> result = new AtomicReference<>();
            app.bean(Transactions.class).local(() -> result.set(read.apply(app)));
            return result.get();
        }
    }

    @BeforeAll
    static void start() {
        Engine.MARIADB.assumeInstalled();
        database = Engine.MARIADB.createDatabase();
        String name = "spring.application.name=wallets-" + UUID.randomUUID();
        String url = "spring.datasource.url=" + database.url();
        plain = TestApplication.start(WalletApplication.class, WalletApplication.settings(name, url));
        plus = TestApplication.start(
                WalletApplication.class, WalletApplication.settings(name, url, "test.mybatis-plus=true"));
    }

    @AfterAll
    static void stop() {
        if (database != null) {
            plus.close();
            plain.close();
            database.close();
        }
    }

    @BeforeEach
    void reset() {
        WalletApplication.reset(plain);
        for (TestApplication app : List.of(plain, plus)) {
            app.bean(EntityManagerFactory.class)
                    .unwrap(SessionFactory.class)
                    .getCache()
                    .evictAllRegions();
            app.bean(SqlSessionFactory.class)
                    .getConfiguration()
                    .getCache(Balances.class.getName())
                    .clear();
        }
    }

    @ParameterizedTest
    @EnumSource
    void outsideTransactionsTheCacheStillServesHitsAfterAnUndo(Cached cached) {
        plain.leaveUndecided(WRITES).rollback();
        database.execute(WRITES);
        assertThat(cached.showsWrite(plus)).isTrue();

        WalletApplication.reset(plain);

        assertThat(cached.showsWrite(plus)).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void anUndoReachesEveryInstancesCache(Cached cached) {
        GlobalTransaction writer = plain.leaveUndecided(WRITES);
        assertThat(List.of(plain, plus)).allMatch(cached::showsWrite);

        writer.rollback();

        await().untilAsserted(() -> assertThat(List.of(plain, plus)).noneMatch(cached::showsWrite));
    }

    @ParameterizedTest
    @EnumSource
    void aSnapshotFromBeforeTheUndoCannotFillTheCacheAfterIt(Cached cached) {
        for (TestApplication app : List.of(plain, plus)) {
            GlobalTransaction writer = plain.leaveUndecided(WRITES);

            app.bean(Transactions.class).local(() -> {
                app.jdbc().queryForList("select id from wallet");
                writer.rollback();
                assertThat(cached.read.apply(app)).isTrue();
            });

            await().until(() -> !cached.showsWrite(app));
            reset();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aCachedUndecidedValueIsValidatedLikeAnyOther(Cached cached) {
        for (TestApplication app : List.of(plain, plus)) {
            GlobalTransaction writer = plain.leaveUndecided(WRITES);
            assertThat(cached.showsWrite(app)).isTrue();
            Transactions in = app.bean(Transactions.class);
            Runnable work = () -> {
                assertThat(cached.read.apply(app)).isTrue();
                writer.rollback();
            };

            assertThatThrownBy(app.equals(plain) ? () -> in.both(work) : () -> in.locking(work))
                    .hasCauseInstanceOf(ReadConflictException.class);
        }
    }

    @Test
    void whatMyBatisReadBeforeTheUndoIsNotCachedAtItsCommit() {
        GlobalTransaction writer = plain.leaveUndecided(WRITES);

        plus.bean(Transactions.class).local(() -> {
            assertThat(plus.bean(Balances.class).of(1)).isEqualTo(600);
            writer.rollback();
        });

        await().until(() -> plus.bean(Balances.class).of(1) == 100);
    }

    @Test
    void writesInATransactionStillReplaceWhatIsCached() {
        Transactions in = plain.bean(Transactions.class);
        assertThat(List.of(Cached.values())).noneMatch(cached -> cached.showsWrite(plain));

        in.both(() -> {
            Wallet wallet = entities(plain).find(Wallet.class, 1);
            wallet.balance = 600;
            wallet.owner = "amy";
            wallet.roles.clear();
            entities(plain).find(Card.class, 1).credit = 600;
            plain.bean(Balances.class).set(1, 600);
        });

        assertThat(List.of(Cached.values())).allMatch(cached -> cached.showsWrite(plain));
    }

    @Test
    void aSessionsLocalCacheServesNeitherAnotherScopeNorWhatIsUndone() {
        try (SqlSession session = plus.bean(SqlSessionFactory.class).openSession(true)) {
            Cards cards = session.getMapper(Cards.class);
            GlobalTransaction writer = plain.leaveUndecided(WRITES);
            assertThat(cards.credit(1)).isEqualTo(600);
            writer.rollback();
            await().pollInSameThread().until(() -> cards.credit(1) == 100);

            plus.tenon().run(() -> cards.credit(1));
            GlobalTransaction second = plain.leaveUndecided(WRITES);
            assertThat(cards.credit(1)).isEqualTo(600);
            assertThatThrownBy(() -> plus.tenon().run(() -> {
                        assertThat(cards.credit(1)).isEqualTo(600);
                        second.rollback();
                    }))
                    .hasCauseInstanceOf(ReadConflictException.class);
        }
    }

    @Test
    void anXaRollbackTakesItsWritesOutOfTheCache() {
        try (Database own = Engine.MARIADB.createDatabase();
                TestApplication app = TestApplication.start(
                        WalletApplication.class,
                        WalletApplication.settings(
                                "spring.datasource.url=" + own.url(), "tenon.data-source.mode=xa"))) {
            WalletApplication.reset(app);

            app.rollBack(() ->
                    app.bean(Transactions.class).local(() -> entities(app).find(Wallet.class, 1).balance = 600));

            assertThat(Cached.ENTITY.showsWrite(app)).isFalse();
        }
    }

    private static EntityManager entities(TestApplication app) {
        return SharedEntityManagerCreator.createSharedEntityManager(app.bean(EntityManagerFactory.class));
    }
}
