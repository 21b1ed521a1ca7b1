package dev.tenon.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.Action;
import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Participation;
import dev.tenon.client.Propagation;
import dev.tenon.client.ReadConflictException;
import dev.tenon.client.RolledBackException;
import dev.tenon.client.Status;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.spring.WalletApplication.Card;
import dev.tenon.spring.WalletApplication.Wallet;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.hibernate.SessionFactory;
import org.hibernate.stat.Statistics;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.orm.jpa.SharedEntityManagerCreator;

/** A persistence context that lasts for a whole request, through several global transactions. */
class OpenInViewTest {
    private static final String ADD_500 = "update wallet set balance = balance + 500 where id = 1";

    private static TestApplication app;
    private static Tenon tenon;
    private static WalletApplication.Transactions in;
    private static EntityManager entities;

    @BeforeAll
    static void start() {
        app = TestApplication.serve(
                WalletApplication.class,
                WalletApplication.settings(
                        "spring.jpa.properties.hibernate.generate_statistics=true",
                        "spring.jpa.properties.hibernate.session.events.log=false",
                        "spring.jpa.properties.hibernate.cache.use_second_level_cache=false",
                        "spring.jpa.properties.hibernate.cache.use_query_cache=false"));
        tenon = app.tenon();
        in = app.bean(WalletApplication.Transactions.class);
        entities = SharedEntityManagerCreator.createSharedEntityManager(app.bean(EntityManagerFactory.class));
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void reset() {
        WalletApplication.reset(app);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "exception",
                "close",
                "timeout",
                "another thread",
                "another service",
                "participant",
                "failed join"
            })
    void aSecondTryInTheSameRequestDebitsOnce(String rollback) throws Exception {
        inRequest(() -> {
            Runnable debit = () -> in.local(() -> wallet(1).balance -= 10);
            rollBackBy(rollback, debit);

            in.global(debit);
        });

        assertThat(balance(1)).isEqualTo(90);
    }

    @Test
    void anEntityFromBeforeARollbackStaysManagedAndLosesWhatWasUndone() throws Exception {
        inRequest(() -> {
            Card card = entities.find(Card.class, 1);
            Wallet wallet = card.wallet;
            Runnable work = () -> in.local(() -> {
                wallet.balance -= 10;
                card.credit += 10;
                wallet.roles.add("payer");
                wallet.cards.add(newCard(2, wallet));
            });
            app.rollBack(work);

            assertThat(card.wallet).isSameAs(wallet);
            assertThat(wallet.roles).containsExactly("admin");
            assertThat(wallet.cards).containsExactly(card);
            in.global(work);
        });

        assertThat(balance(1)).isEqualTo(90);
        assertThat(numbers("select credit from card order by id")).containsExactly(110, 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"exception", "participant"})
    void aLaterFlushWritesNothingUndoneBack(String rollback) throws Exception {
        inRequest(() -> {
            Wallet wallet = wallet(1);
            rollBackBy(rollback, () -> in.local(() -> wallet.balance -= 10));

            in.local(() -> wallet.owner = "amy");
        });

        assertThat(numbers("select balance from wallet where owner = 'amy'")).containsExactly(100);
    }

    @Test
    void aRetryForgetsAnotherTransactionsUndoneValue() throws Exception {
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> in.retrying(() -> {
            wallet(1).balance -= 10;
            writer.rollback();
        }));

        assertThat(balance(1)).isEqualTo(90);
    }

    @Test
    void anEntityLoadedBeforeTheTransactionCountsAsItsRead() throws Exception {
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> {
            Wallet passedIn = wallet(1);
            assertThat(passedIn.balance).isEqualTo(600);
            in.retrying(() -> {
                wallet(2).balance = passedIn.balance;
                passedIn.balance -= 10;
                writer.rollback();
            });
        });

        assertThat(numbers("select balance from wallet order by id")).containsExactly(90, 100);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatWasUndoneBeforeTheTransactionBeganIsCorrected(boolean lockScope) throws Exception {
        GlobalTransaction writer = app.leaveUndecided(
                ADD_500,
                "delete from wallet_roles",
                "insert into wallet_limits (wallet_id, limits_key, limits) values (1, 'day', 5)",
                "update card set credit = 600, version = 1, wallet_id = 2",
                "insert into card (id, version, credit, wallet_id) values (2, 0, 0, 1)");

        inRequest(() -> {
            Wallet wallet = wallet(1);
            Card moved = entities.find(Card.class, 1);
            assertThat(wallet.roles).isEmpty();
            assertThat(wallet.limits).isEqualTo(Map.of("day", 5));
            assertThat(wallet.cards).extracting(card -> card.id).containsExactly(2);
            writer.rollback();

            Runnable work = () -> {
                assertThat(entities.find(Card.class, 2)).isNull();
                assertThat(wallet.limits).isEmpty();
                assertThat(wallet.cards).containsExactly(moved);
                assertThat(moved.wallet).isSameAs(wallet);
                wallet(1).balance -= 10;
                moved.credit -= 10;
                wallet.roles.remove("admin");
            };
            if (lockScope) {
                in.locking(work);
            } else {
                in.both(work);
            }
        });

        assertThat(balance(1)).isEqualTo(90);
        assertThat(numbers("select credit from card")).containsExactly(90);
        assertThat(numbers("select wallet_id from wallet_roles")).isEmpty();
    }

    @Test
    void aChangeToAnEntityWhoseInsertWasUndoneFails() throws Exception {
        GlobalTransaction writer = app.leaveUndecided("insert into wallet (id, owner, balance) values (3, 'cy', 500)");

        inRequest(() -> {
            Wallet wallet = wallet(3);
            writer.rollback();

            assertThatThrownBy(() -> in.both(() -> wallet.balance -= 10))
                    .isInstanceOf(OptimisticLockingFailureException.class);
        });
    }

    @Test
    void aPendingChangeToAnUndoneValueIsRefused() throws Exception {
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> {
            wallet(1).balance -= 10;
            writer.rollback();

            assertThatThrownBy(() -> in.both(() -> {}))
                    .isInstanceOf(OptimisticLockingFailureException.class)
                    .hasMessageContaining("'balance'", "Load and change it inside");
            assertThat(tenon.current()).isEmpty();
            in.local(() -> {});
        });

        assertThat(balance(1)).isEqualTo(100);
    }

    @Test
    void aRetryThatWouldMissAPendingChangeIsNotMade() throws Exception {
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> {
            wallet(2).balance -= 10;

            assertThatThrownBy(() -> in.retrying(() -> {
                        wallet(1).balance += 10;
                        writer.rollback();
                    }))
                    .hasCauseInstanceOf(ReadConflictException.class);
        });

        assertThat(numbers("select balance from wallet")).containsExactly(100, 100);
    }

    @Test
    void aCommitKeepsPendingChangesEntitiesAndLazyLoading() throws Exception {
        inRequest(() -> {
            Wallet wallet = wallet(1);
            List<Card> cards = wallet.cards;
            in.local(() -> wallet.touched = Instant.ofEpochSecond(1, 123_456_789));
            wallet.touched = Instant.EPOCH;
            wallet.balance -= 10;
            cards.add(newCard(2, wallet));

            in.both(() -> cards.add(newCard(3, wallet)));

            assertThat(wallet(1)).isSameAs(wallet);
            assertThat(wallet.roles).containsExactly("admin");
        });

        assertThat(balance(1)).isEqualTo(90);
        assertThat(numbers("select id from card order by id")).containsExactly(1, 2, 3);
    }

    @Test
    void aVersionStillCatchesAWriteThatCommittedSinceTheLoad() throws Exception {
        inRequest(() -> {
            Card card = entities.find(Card.class, 1);
            int credit = card.credit - 10;
            app.leaveUndecided("update card set credit = 50, version = 1").commit();

            assertThatThrownBy(() -> in.both(() -> card.credit = credit))
                    .isInstanceOf(OptimisticLockingFailureException.class);
        });
    }

    @Test
    void manyEntitiesAreReadAgainInOneQueryAndOnlyOnce() throws Exception {
        app.jdbc().update("insert into wallet (id, owner, balance) select x, x, 0 from system_range(3, 40)");
        Statistics statistics = app.bean(EntityManagerFactory.class)
                .unwrap(SessionFactory.class)
                .getStatistics();

        inRequest(() -> {
            assertThat(entities.createQuery("from Wallet", Wallet.class).getResultList())
                    .hasSize(40);
            statistics.clear();
            in.global(() -> {});
            in.global(() -> {});
        });

        assertThat(statistics.getPrepareStatementCount()).isOne();
    }

    @Test
    void anInnerTransactionReadsOnlyTheOuterOnesEntitiesThatItFinds() throws Exception {
        TransactionOptions apart = TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW);

        inRequest(() -> app.rollBack(() -> {
            in.local(() -> wallet(1).balance += 500);

            tenon.run(apart, () -> in.local(() -> wallet(2).balance -= 10));
            assertThatThrownBy(() -> tenon.run(apart, () -> in.local(() -> wallet(2).balance = wallet(1).balance)))
                    .hasCauseInstanceOf(ReadConflictException.class);
        }));

        assertThat(numbers("select balance from wallet order by id")).containsExactly(100, 90);
    }

    @Test
    void anInnerTransactionCannotWriteAnUndoneValueThatTheOuterOneLoaded() throws Exception {
        TransactionOptions apart = TransactionOptions.defaults().withPropagation(Propagation.REQUIRES_NEW);
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> app.rollBack(() -> {
            Wallet wallet = wallet(1);
            writer.rollback();

            assertThatThrownBy(() -> tenon.run(apart, () -> in.local(() -> wallet.balance -= 10)))
                    .isInstanceOf(OptimisticLockingFailureException.class);
        }));

        assertThat(balance(1)).isEqualTo(100);
    }

    @Test
    void anEntityLoadedDuringASuspensionIsReadAgainWhenItIsFound() throws Exception {
        GlobalTransaction writer = app.leaveUndecided(ADD_500);

        inRequest(() -> in.global(() -> {
            tenon.run(TransactionOptions.defaults().withPropagation(Propagation.NOT_SUPPORTED), () -> wallet(1));
            writer.rollback();
            in.local(() -> wallet(1).balance -= 10);
        }));

        assertThat(balance(1)).isEqualTo(90);
    }

    private static void rollBackBy(String way, Runnable work) {
        switch (way) {
            case "exception" ->
                assertThatThrownBy(() -> in.global(() -> {
                            work.run();
                            throw new ArithmeticException();
                        }))
                        .isInstanceOf(ArithmeticException.class);
            case "participant" -> {
                GlobalTransaction initiator = app.leaveUndecided();
                tenon.join(initiator.xid(), work::run);
                initiator.rollback();
            }
            case "failed join" -> {
                GlobalTransaction initiator = app.leaveUndecided();
                try (Participation part = tenon.attach(initiator.xid())) {
                    work.run();
                }
                initiator.rollback();
            }
            default -> {
                Duration timeout = Duration.ofSeconds(way.equals("timeout") ? 1 : 60);
                try (GlobalTransaction transaction =
                        tenon.begin(TransactionOptions.defaults().withTimeout(timeout))) {
                    work.run();
                    Xid xid = transaction.xid();
                    if (way.equals("another thread")) {
                        CompletableFuture.runAsync(transaction::rollback).join();
                    } else if (!way.equals("close")) {
                        if (way.equals("another service")) {
                            CompletableFuture.runAsync(() -> tenon.attach(xid).close())
                                    .join();
                        }
                        await().until(() -> tenon.status(xid).decision() == Status.Decision.ROLLED_BACK);
                        assertThatThrownBy(transaction::commit).isInstanceOf(RolledBackException.class);
                    }
                }
            }
        }
    }

    private static void inRequest(Action<Exception> handler) throws Exception {
        Future<Boolean> handled = app.bean(WalletApplication.Requests.class).prepare(handler);
        URI.create(app.url()).toURL().openStream().close();
        handled.get();
    }

    private static Wallet wallet(int id) {
        return entities.find(Wallet.class, id);
    }

    private static Card newCard(int id, Wallet wallet) {
        Card card = new Card();
        card.id = id;
        card.wallet = wallet;
        return card;
    }

    private static int balance(int id) {
        return numbers("select balance from wallet where id = " + id).get(0);
    }

    private static List<Integer> numbers(String query) {
        return app.jdbc().queryForList(query, Integer.class);
    }
}
