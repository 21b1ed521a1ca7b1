package dev.tenon.spring.internal.mybatis;

import dev.tenon.spring.internal.cache.CacheEvictor;
import java.util.HashSet;
import java.util.Set;
import org.apache.ibatis.cache.Cache;
import org.apache.ibatis.cache.CacheKey;
import org.apache.ibatis.cache.TransactionalCacheManager;
import org.jspecify.annotations.Nullable;

/** One session's use of the second-level caches. MyBatis holds its puts back until it commits or closes. */
final class GuardedCacheManager extends TransactionalCacheManager {
    private final CacheEvictor evictor;
    private final long began;
    private final Set<Cache> filled = new HashSet<>();

    GuardedCacheManager(CacheEvictor evictor, long began) {
        this.evictor = evictor;
        this.began = began;
    }

    @Override
    public @Nullable Object getObject(Cache cache, CacheKey key) {
        return evictor.isBypassed() ? null : super.getObject(cache, key);
    }

    @Override
    public void putObject(Cache cache, CacheKey key, Object value) {
        if (!evictor.isBypassed() && !evictor.mayPredateUndo(began)) {
            filled.add(cache);
            super.putObject(cache, key, value);
        }
    }

    @Override
    public void clear(Cache cache) {
        evictor.beforeWrite();
        super.clear(cache);
    }

    @Override
    public void commit() {
        if (evictor.mayPredateUndo(began)) {
            // The only way to drop the puts that keeps the clears which the session's writes have asked for.
            filled.forEach(super::clear);
            filled.clear();
        }
        super.commit();
        if (evictor.mayPredateUndo(began)) {
            filled.forEach(Cache::clear);
        }
        filled.clear();
    }
}
