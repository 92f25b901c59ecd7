; Porters pass boxes along. Each knows its own corridors, which the others never learn of.
(define (domain relay)
  (:requirements :typing :multi-agent :unfactored-privacy)
  (:types porter box place)
  (:predicates (lies ?b - box ?p - place)
    (:private ?a - porter
      (stands ?a - porter ?p - place) (corridor ?a - porter ?from ?to - place)
      (carrying ?a - porter ?b - box) (hands-free ?a - porter)))

  (:action trudge :agent ?a - porter
    :parameters (?from ?to - place)
    :precondition (and (stands ?a ?from) (corridor ?a ?from ?to))
    :effect (and (not (stands ?a ?from)) (stands ?a ?to)))

  (:action hoist :agent ?a - porter
    :parameters (?b - box ?p - place)
    :precondition (and (stands ?a ?p) (lies ?b ?p) (hands-free ?a))
    :effect (and (not (lies ?b ?p)) (not (hands-free ?a)) (carrying ?a ?b)))

  (:action set-down :agent ?a - porter
    :parameters (?b - box ?p - place)
    :precondition (and (stands ?a ?p) (carrying ?a ?b))
    :effect (and (lies ?b ?p) (hands-free ?a) (not (carrying ?a ?b)))))
