package dev.tenon.jdbc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import jakarta.persistence.CascadeType;
import jakarta.persistence.CollectionTable;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.LockModeType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import jakarta.persistence.OptimisticLockException;
import jakarta.persistence.OrderColumn;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.BatchSettings;
import org.hibernate.cfg.Configuration;
import org.hibernate.cfg.JdbcSettings;
import org.hibernate.cfg.SchemaToolingSettings;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Hibernate, with a schema of its own making, on a {@link TenonDataSource}. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class HibernateTest extends AccountSuite {
    @Entity(name = "purchase")
    static class Purchase {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @Version
        int version;

        String customer;
        boolean paid;
        Instant placed = Instant.parse("2024-11-03T05:30:00.123456Z");

        @OneToMany(mappedBy = "purchase", cascade = CascadeType.ALL, orphanRemoval = true)
        List<Line> lines = new ArrayList<>();

        @ElementCollection
        @CollectionTable(name = "purchase_note", joinColumns = @JoinColumn(name = "purchase_id"))
        @OrderColumn
        List<String> notes = new ArrayList<>(List.of("first", "second"));
    }

    @Entity(name = "purchase_line")
    static class Line {
        @Id
        @GeneratedValue
        UUID id;

        @Version
        int version;

        @ManyToOne(optional = false)
        Purchase purchase;

        BigDecimal price = new BigDecimal("9.99");
    }

    @Test
    void rollsBackAndCommits() throws Exception {
        Configuration configuration = new Configuration()
                .addAnnotatedClass(Purchase.class)
                .addAnnotatedClass(Line.class)
                .setProperty(SchemaToolingSettings.HBM2DDL_AUTO, "create-only")
                .setProperty(BatchSettings.STATEMENT_BATCH_SIZE, "10")
                .setProperty(BatchSettings.ORDER_UPDATES, "true");
        configuration.getProperties().put(JdbcSettings.JAKARTA_NON_JTA_DATASOURCE, source);
        SessionFactory sessions = closeLater(configuration.buildSessionFactory());
        Purchase changed = place(sessions, "ann");
        Purchase cancelled = place(sessions, "bo");

        assertUndone(() -> work(sessions, changed, cancelled));
        assertCommitted(() -> work(sessions, changed, cancelled));

        assertThat(sandbox.rows("SELECT customer, version, COUNT(*), SUM(price) FROM purchase JOIN"
                        + " (SELECT purchase_id, price FROM purchase_line) l ON purchase_id = id"
                        + " GROUP BY customer, version ORDER BY customer"))
                .containsExactly("ann 1 2 4.00", "cy 0 3 59.94");
    }

    private void work(SessionFactory sessions, Purchase changed, Purchase cancelled) throws Exception {
        Purchase placed = place(sessions, "cy");
        assertThat(sandbox.rows("SELECT customer FROM purchase WHERE id = " + placed.id))
                .containsExactly("cy");
        sessions.inTransaction(session -> {
            Purchase purchase = session.find(Purchase.class, changed.id, LockModeType.PESSIMISTIC_WRITE);
            purchase.paid = true;
            purchase.notes.remove(0);
            purchase.lines.remove(0);
            purchase.lines.forEach(line -> line.price = BigDecimal.ONE);
            session.remove(session.find(Purchase.class, cancelled.id));
        });
        assertThatThrownBy(() -> sessions.inTransaction(session -> session.merge(changed)))
                .isInstanceOf(OptimisticLockException.class);
        sessions.inTransaction(
                session -> assertThat(session.createMutationQuery("update purchase_line set price = price * 2")
                                .executeUpdate())
                        .isEqualTo(5));
    }

    private static Purchase place(SessionFactory sessions, String customer) {
        Purchase purchase = new Purchase();
        purchase.customer = customer;
        for (int count = 0; count < 3; count++) {
            Line line = new Line();
            line.purchase = purchase;
            purchase.lines.add(line);
        }
        sessions.inTransaction(session -> session.persist(purchase));
        return purchase;
    }
}
