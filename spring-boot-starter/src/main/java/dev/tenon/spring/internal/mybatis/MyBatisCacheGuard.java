package dev.tenon.spring.internal.mybatis;

import dev.tenon.client.internal.Client;
import dev.tenon.spring.internal.cache.CacheEvictor;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import org.apache.ibatis.cache.Cache;
import org.apache.ibatis.cache.CacheKey;
import org.apache.ibatis.executor.CachingExecutor;
import org.apache.ibatis.executor.Executor;
import org.apache.ibatis.mapping.BoundSql;
import org.apache.ibatis.mapping.MappedStatement;
import org.apache.ibatis.plugin.Interceptor;
import org.apache.ibatis.plugin.Intercepts;
import org.apache.ibatis.plugin.Invocation;
import org.apache.ibatis.plugin.Signature;
import org.apache.ibatis.reflection.SystemMetaObject;
import org.apache.ibatis.session.Configuration;
import org.apache.ibatis.session.ResultHandler;
import org.apache.ibatis.session.RowBounds;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;

/** A plugin that guards both caches of each session. */
final class MyBatisCacheGuard implements Interceptor {
    private final Client client;
    private final SnapshotClock clock;
    private final CacheEvictor evictor;

    private MyBatisCacheGuard(Configuration configuration, Client client, SnapshotClock clock) {
        this.client = client;
        this.clock = clock;
        evictor = new CacheEvictor(client, clock::now, () -> {
            // Whatever its type says, it also holds markers for ambiguous names.
            Collection<?> caches = configuration.getCaches();
            caches.stream().filter(Cache.class::isInstance).distinct().forEach(cache -> ((Cache) cache).clear());
        });
    }

    /** It goes first, and so gets each executor before other plugins have wrapped it. */
    @SuppressWarnings("unchecked")
    static MyBatisCacheGuard install(Configuration configuration, Client client, SnapshotClock clock) {
        MyBatisCacheGuard guard = new MyBatisCacheGuard(configuration, client, clock);
        Object plugins = new DirectFieldAccessor(configuration).getPropertyValue("interceptorChain.interceptors");
        ((List<Interceptor>) Objects.requireNonNull(plugins)).add(0, guard);
        client.addUndoListener(guard.evictor);
        return guard;
    }

    void close() {
        client.removeUndoListener(evictor);
    }

    @Override
    public Object plugin(Object target) {
        if (target instanceof CachingExecutor) {
            // Nested selects go to the executor past every plugin, but not past this field.
            SystemMetaObject.forObject(target)
                    .setValue("tcm", new GuardedCacheManager(evictor, clock.beforeSnapshot()));
        }
        return target instanceof Executor ? new LocalCacheGuard().plugin(target) : target;
    }

    @Override
    public Object intercept(Invocation call) {
        throw new IllegalStateException("This plugin wraps nothing itself.");
    }

    /** Clears a session's local cache when the session moves to another transaction or lock scope, or after an undo. */
    @Intercepts({
        @Signature(
                type = Executor.class,
                method = "query",
                args = {MappedStatement.class, Object.class, RowBounds.class, ResultHandler.class}),
        @Signature(
                type = Executor.class,
                method = "query",
                args = {
                    MappedStatement.class,
                    Object.class,
                    RowBounds.class,
                    ResultHandler.class,
                    CacheKey.class,
                    BoundSql.class
                }),
        @Signature(
                type = Executor.class,
                method = "queryCursor",
                args = {MappedStatement.class, Object.class, RowBounds.class})
    })
    private final class LocalCacheGuard implements Interceptor {
        private @Nullable Object filledIn;
        private long filledSince = clock.now();

        @Override
        public Object intercept(Invocation call) throws Throwable {
            Object scope = client.current() == null ? client.reads() : client.current();
            if (!Objects.equals(scope, filledIn) || evictor.mayPredateUndo(filledSince)) {
                filledIn = scope;
                filledSince = clock.now();
                ((Executor) call.getTarget()).clearLocalCache();
            }
            return call.proceed();
        }
    }
}
