package dev.tenon.tcc;

import dev.tenon.client.Tenon;
import dev.tenon.client.internal.Client;
import dev.tenon.tcc.internal.JdbcTransactions;
import dev.tenon.tcc.internal.TccResource;
import javax.sql.DataSource;

/**
 * A set of actions whose phase two is your own code. Thread-safe.
 *
 * <pre>{@code
 * TenonTcc wallet = TenonTcc.open(tenon, "wallet", dataSource);
 * TccAction<Payment> pay = wallet.action("pay", Payment.class)
 *         .onConfirm((branch, payment) -> take(branch.connection(), payment))
 *         .onCancel((branch, payment) -> release(branch.connection(), payment))
 *         .define();
 *
 * tenon.run(() -> pay.run(new Payment(7, 100), (branch, payment) -> freeze(branch.connection(), payment)));
 * }</pre>
 *
 * <p>Define every action at start-up: any instance may be asked to confirm or cancel what another one tried.
 */
public final class TenonTcc implements AutoCloseable {
    private final TccResource resource;

    private TenonTcc(TccResource resource) {
        this.resource = resource;
    }

    /**
     * Returns at once. The tables {@code tenon_tcc_fence} and {@code tenon_tcc_resource} are created if missing.
     *
     * @param name the resource name: the same on every instance, and not that of a data source or producer
     * @param dataSource the database that the actions write: H2, MySQL, MariaDB or PostgreSQL
     * @throws IllegalArgumentException if this name is already open on {@code tenon}
     */
    public static TenonTcc open(Tenon tenon, String name, DataSource dataSource) {
        Client client = Client.of(tenon);
        return new TenonTcc(new TccResource(client, name, dataSource, new JdbcTransactions(client, dataSource)));
    }

    /**
     * Starts the definition of an action.
     *
     * @param name stored with each unfinished branch, so keep it from release to release
     * @param argumentType a record, bean or value type, whose fields are stored as JSON
     */
    public <A> TccAction.Builder<A> action(String name, Class<A> argumentType) {
        return new TccAction.Builder<>(resource, name, argumentType);
    }

    /** Finishes the confirms and cancels that are due, for a few seconds at most. Leaves the data source open. */
    @Override
    public void close() {
        resource.close();
    }
}
