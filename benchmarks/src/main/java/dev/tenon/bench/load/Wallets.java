package dev.tenon.bench.load;

import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.hibernate.cfg.SchemaToolingSettings;

/** A database of wallets behind Hibernate, and the load's own record of who uses each and what it should hold. */
final class Wallets {
    /** A wallet's use is one number, so that it changes at once: the visits so far, times this, plus those under way. */
    private static final long VISIT = 1 << 16;

    private final int count;
    private final AtomicLongArray uses;
    private final AtomicLongArray expected;
    private final SessionFactory sessions;

    /** One transaction's use of a wallet, from before its begin until after its end. */
    final class Visit implements AutoCloseable {
        private final int id = ThreadLocalRandom.current().nextInt(count);
        private final long useAtStart = uses.addAndGet(id, VISIT + 1);
        private final long amount;

        private Visit(long amount) {
            this.amount = amount;
        }

        void loadChangeAndSave() {
            sessions.inTransaction(
                    session -> session.createSelectionQuery("from Wallet where iban = :iban", Wallet.class)
                            .setParameter("iban", Wallet.ibanOf(id))
                            .getSingleResult()
                            .balance += amount);
        }

        void committed() {
            expected.addAndGet(id, amount);
        }

        boolean metAnother() {
            return useAtStart % VISIT > 1 || uses.get(id) / VISIT > useAtStart / VISIT;
        }

        @Override
        public void close() {
            uses.decrementAndGet(id);
        }
    }

    Wallets(Fixture fixture, Coordination coordination, String name, Setting url) throws SQLException {
        count = fixture.number(Setting.ACCOUNTS);
        uses = new AtomicLongArray(count);
        expected = new AtomicLongArray(count);
        DataSource database = coordination.wrap(name, fixture.pool(url));
        Configuration configuration = new Configuration()
                .addAnnotatedClass(Wallet.class)
                .setProperty(SchemaToolingSettings.HBM2DDL_AUTO, "create-only");
        configuration.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, database);
        sessions = fixture.own(configuration.buildSessionFactory());
        sessions.inStatelessTransaction(session -> {
            session.setJdbcBatchSize(500);
            for (int id = 0; id < count; id++) {
                Wallet wallet = new Wallet();
                wallet.id = id;
                wallet.iban = Wallet.ibanOf(id);
                session.insert(wallet);
            }
        });
    }

    Visit visitAny(long amount) {
        return new Visit(amount);
    }

    /** For each wallet, how much more it holds than the committed transfers account for. */
    LongStream surpluses() {
        return sessions
                .fromStatelessTransaction(session -> session.createSelectionQuery("from Wallet", Wallet.class)
                        .getResultList())
                .stream()
                .mapToLong(wallet -> wallet.balance - expected.get((int) wallet.id));
    }
}
