package dev.tenon.spring.internal.hibernate;

import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.ReadSink;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.hibernate.Hibernate;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.event.service.spi.EventListenerRegistry;
import org.hibernate.event.spi.EventType;
import org.hibernate.event.spi.FlushEntityEvent;
import org.hibernate.event.spi.FlushEntityEventListener;
import org.hibernate.event.spi.LoadEvent;
import org.hibernate.event.spi.LoadEventListener;

/** Entities that other work on a scope's thread has loaded. It reads one again only if it finds it by id or changes it. */
final class DeferredRereads implements LoadEventListener, FlushEntityEventListener {
    private final Client client;
    private final Set<SessionFactoryImplementor> listenedTo = Collections.newSetFromMap(new WeakHashMap<>());

    /** Each set belongs to the scope's thread. */
    private final Map<ReadSink, Set<Object>> byScope = Collections.synchronizedMap(new WeakHashMap<>());

    DeferredRereads(Client client) {
        this.client = client;
    }

    void add(ReadSink scope, SessionImplementor session, List<Object> entities) {
        if (!entities.isEmpty()) {
            listenTo(session.getFactory());
            byScope.computeIfAbsent(scope, unused -> Collections.newSetFromMap(new IdentityHashMap<>()))
                    .addAll(entities);
        }
    }

    /** Returns whether any were left unread. */
    boolean forget(ReadSink scope) {
        Set<Object> left = byScope.remove(scope);
        return left != null && !left.isEmpty();
    }

    @Override
    public void onLoad(LoadEvent event, LoadType type) {
        Object found = event.getResult();
        if (type.equals(GET) && found != null && Hibernate.isInitialized(found)) {
            Object entity = Hibernate.unproxy(found);
            if (due().remove(entity) && !EntityRereader.reread(event.getSession(), List.of(entity))) {
                event.setResult(null);
            }
        }
    }

    @Override
    public void onFlushEntity(FlushEntityEvent event) {
        Set<Object> due = due();
        Object entity = event.getEntity();
        if (due.contains(entity)
                && ContextContents.isLoaded(entity, event.getEntityEntry())
                && EntityRereader.hasPendingChanges(entity, event.getEntityEntry())) {
            due.remove(entity);
            EntityRereader.reread(event.getSession(), List.of(entity));
        }
    }

    private Set<Object> due() {
        ReadSink scope = client.reads();
        return scope == null ? Collections.emptySet() : byScope.getOrDefault(scope, Collections.emptySet());
    }

    private synchronized void listenTo(SessionFactoryImplementor factory) {
        if (listenedTo.add(factory)) {
            EventListenerRegistry listeners = factory.getEventEngine().getListenerRegistry();
            listeners.appendListeners(EventType.LOAD, this);
            listeners.prependListeners(EventType.FLUSH_ENTITY, this);
        }
    }
}
