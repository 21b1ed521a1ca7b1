package dev.tenon.spring.internal.hibernate;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.Participant;
import dev.tenon.spring.internal.cache.CacheEvictor;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.hibernate.cache.spi.DomainDataRegion;
import org.hibernate.cache.spi.QueryResultsRegion;
import org.hibernate.cache.spi.Region;
import org.hibernate.cache.spi.RegionFactory;
import org.hibernate.cache.spi.TimestampsRegion;
import org.hibernate.cache.spi.access.CachedDomainDataAccess;
import org.hibernate.cache.spi.access.SoftLock;
import org.hibernate.engine.spi.SharedSessionContractImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.ProxyFactory;

/**
 * Stands between Hibernate and its cache provider. Transactions and lock scopes get no hits, an undo empties the regions,
 * and a session from before the undo cannot fill them again. Proxies fit both Hibernate 6 and 7, and keep the provider's
 * other interfaces.
 */
final class SecondLevelCacheGuard {
    private final Client client;
    private final List<Region> regions = new CopyOnWriteArrayList<>();
    private final CacheEvictor evictor;

    private SecondLevelCacheGuard(RegionFactory provider, Client client) {
        this.client = client;
        evictor = new CacheEvictor(client, provider::nextTimestamp, () -> regions.forEach(Region::clear));
    }

    static RegionFactory around(RegionFactory provider, Client client) {
        return (RegionFactory) proxy(provider, new SecondLevelCacheGuard(provider, client)::onProvider);
    }

    private @Nullable Object onProvider(MethodInvocation call) throws Throwable {
        String method = call.getMethod().getName();
        if (method.equals("stop")) {
            client.removeUndoListener(evictor);
        }
        Object result = call.proceed();
        if (method.equals("start")) {
            client.addUndoListener(evictor);
        } else if (method.equals("buildDomainDataRegion") && result instanceof DomainDataRegion region) {
            regions.add(region);
            return proxy(region, this::onDomainRegion);
        } else if (method.equals("buildQueryResultsRegion") && result instanceof QueryResultsRegion region) {
            regions.add(region);
            return proxy(region, query -> onQueryRegion(region, query));
        } else if (method.equals("buildTimestampsRegion") && result instanceof TimestampsRegion region) {
            return proxy(
                    region,
                    access -> access.getMethod().getName().equals("putIntoCache") ? write(access) : access.proceed());
        }
        return result;
    }

    private @Nullable Object onDomainRegion(MethodInvocation call) throws Throwable {
        Object result = call.proceed();
        return result instanceof CachedDomainDataAccess data ? proxy(data, access -> onData(data, access)) : result;
    }

    private @Nullable Object onQueryRegion(QueryResultsRegion region, MethodInvocation call) throws Throwable {
        return switch (call.getMethod().getName()) {
            case "getFromCache" -> evictor.isBypassed() ? null : call.proceed();
            case "putIntoCache" -> evictor.isBypassed() || mayPredateUndo(call, 2) ? null : put(call, 2, region::clear);
            default -> call.proceed();
        };
    }

    /** For entities, collections and natural ids. */
    private @Nullable Object onData(CachedDomainDataAccess data, MethodInvocation call) throws Throwable {
        return switch (call.getMethod().getName()) {
            case "get" -> evictor.isBypassed() ? null : call.proceed();
            case "putFromLoad" ->
                evictor.isBypassed() || mayPredateUndo(call, 0) ? false : put(call, 0, () -> data.evict(key(call)));
            case "insert", "afterInsert", "update", "afterUpdate" -> putWritten(data, call);
            case "lockItem", "lockRegion", "remove", "removeAll" -> write(call);
            default -> call.proceed();
        };
    }

    private @Nullable Object write(MethodInvocation call) throws Throwable {
        evictor.beforeWrite();
        return call.proceed();
    }

    private @Nullable Object putWritten(CachedDomainDataAccess data, MethodInvocation call) throws Throwable {
        evictor.beforeWrite();
        Object key = key(call);
        if (mayPredateUndo(call, 0)) {
            // The value is not to be trusted, but the older one must still go.
            Object last = call.getArguments()[call.getArguments().length - 1];
            if (last instanceof SoftLock lock) {
                data.unlockItem(session(call, 0), key, lock);
            } else {
                data.remove(session(call, 0), key);
            }
            return false;
        }
        Object stored = put(call, 0, () -> data.evict(key));
        Participant participant = client.current();
        if (Boolean.TRUE.equals(stored) && participant != null && participant.hasHiddenWork()) {
            participant.callbacks().add(false, () -> data.evict(key));
        }
        return stored;
    }

    private @Nullable Object put(MethodInvocation call, int sessionAt, Runnable takeBack) throws Throwable {
        Object result = call.proceed();
        if (mayPredateUndo(call, sessionAt)) {
            takeBack.run();
        }
        return result;
    }

    /** Hibernate takes this timestamp when a session opens and when its transaction begins, so before any snapshot. */
    private boolean mayPredateUndo(MethodInvocation call, int sessionAt) {
        return evictor.mayPredateUndo(
                session(call, sessionAt).getCacheTransactionSynchronization().getCachingTimestamp());
    }

    private static SharedSessionContractImplementor session(MethodInvocation call, int at) {
        return (SharedSessionContractImplementor) Objects.requireNonNull(call.getArguments()[at]);
    }

    private static Object key(MethodInvocation call) {
        return Objects.requireNonNull(call.getArguments()[1]);
    }

    private static Object proxy(Object target, MethodInterceptor interceptor) {
        ProxyFactory factory = new ProxyFactory(target);
        factory.addAdvice(interceptor);
        return factory.getProxy();
    }
}
