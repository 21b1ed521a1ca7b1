package dev.tenon.spring.internal.hibernate;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import org.hibernate.persister.collection.CollectionPersister;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ObjectUtils;

/** Compares and replaces the elements of a mapped collection of any kind, with those of another session. */
@SuppressWarnings({"deprecation", "removal"}) // Hibernate 6 has no other way.
final class CollectionElements {
    /** @param index a map's key or a list's position; null if the collection has neither */
    private record Element(@Nullable Object index, @Nullable Object value) {}

    private final CollectionPersister persister;
    private final Object collection;

    CollectionElements(CollectionPersister persister, Object collection) {
        this.persister = persister;
        this.collection = collection;
    }

    /** Each is a collection of this kind, or Hibernate's snapshot of one. Entities are compared by id. */
    boolean areSame(Object one, Object other) {
        Map<Integer, List<Element>> unmatched = new HashMap<>();
        List<Element> ones = elementsOf(one);
        List<Element> others = elementsOf(other);
        ones.forEach(element -> unmatched
                .computeIfAbsent(hash(element), unused -> new ArrayList<>())
                .add(element));
        for (Element element : others) {
            List<Element> candidates = unmatched.getOrDefault(hash(element), List.of());
            int at = 0;
            while (at < candidates.size() && !areEqual(candidates.get(at), element)) {
                at++;
            }
            if (at == candidates.size()) {
                return false;
            }
            candidates.remove(at);
        }
        return ones.size() == others.size();
    }

    /** In place, because the application may hold the collection. */
    @SuppressWarnings("unchecked")
    void replaceWith(Object other, BiFunction<Type, @Nullable Object, @Nullable Object> adopt) {
        if (collection instanceof Map<?, ?> map) {
            map.clear();
            for (Element element : elementsOf(other)) {
                ((Map<@Nullable Object, @Nullable Object>) map)
                        .put(
                                adopt.apply(persister.getIndexType(), element.index()),
                                adopt.apply(persister.getElementType(), element.value()));
            }
        } else {
            Collection<@Nullable Object> values = (Collection<@Nullable Object>) collection;
            values.clear();
            elementsOf(other).forEach(element -> values.add(adopt.apply(persister.getElementType(), element.value())));
        }
    }

    private List<Element> elementsOf(Object source) {
        List<Element> elements = new ArrayList<>();
        if (source instanceof Map<?, ?> map) {
            // The snapshots of sets and of bags with ids are maps too.
            map.forEach((key, value) -> elements.add(new Element(collection instanceof Map ? key : null, value)));
        } else {
            for (Object value : source instanceof Collection<?> values
                    ? values
                    : Arrays.asList(ObjectUtils.toObjectArray(source))) {
                elements.add(new Element(persister.hasIndex() ? elements.size() : null, value));
            }
        }
        return elements;
    }

    private int hash(Element element) {
        Object value = element.value();
        return value == null ? 0 : persister.getElementType().getHashCode(value, persister.getFactory());
    }

    private boolean areEqual(Element one, Element other) {
        return persister.getElementType().isEqual(one.value(), other.value(), persister.getFactory())
                && (!persister.hasIndex()
                        || persister.getIndexType().isEqual(one.index(), other.index(), persister.getFactory()));
    }
}
