from eckity_like.algorithms.age_fitness import AgeFitnessParetoBreeder as AgeFitnessParetoBreeder
from eckity_like.algorithms.ant_colony import AntColony as AntColony
from eckity_like.algorithms.bee_colony import ArtificialBeeColony as ArtificialBeeColony
from eckity_like.algorithms.breeders import (
    MuCommaLambdaBreeder as MuCommaLambdaBreeder,
    MuPlusLambdaBreeder as MuPlusLambdaBreeder,
    SimpleBreeder as SimpleBreeder,
    SteadyStateBreeder as SteadyStateBreeder,
)
from eckity_like.algorithms.cmaes import CMAES as CMAES
from eckity_like.algorithms.competitive import CompetitiveCoevolution as CompetitiveCoevolution
from eckity_like.algorithms.cooperative import CooperativeCoevolution as CooperativeCoevolution
from eckity_like.algorithms.differential_evolution import DifferentialEvolution as DifferentialEvolution
from eckity_like.algorithms.directions import reference_directions as reference_directions
from eckity_like.algorithms.eyal import EyAL as EyAL
from eckity_like.algorithms.indicators import IGD as IGD, Hypervolume as Hypervolume, Indicator as Indicator
from eckity_like.algorithms.islands import IslandModel as IslandModel
from eckity_like.algorithms.map_elites import MapElites as MapElites
from eckity_like.algorithms.matches import MatchEvaluator as MatchEvaluator
from eckity_like.algorithms.moead import MOEAD as MOEAD
from eckity_like.algorithms.multi_objective import MultiObjectiveAlgorithm as MultiObjectiveAlgorithm
from eckity_like.algorithms.natural_es import NaturalES as NaturalES
from eckity_like.algorithms.niching import CrowdingBreeder as CrowdingBreeder
from eckity_like.algorithms.novelty import NoveltySearch as NoveltySearch
from eckity_like.algorithms.novelty_measure import Novelty as Novelty
from eckity_like.algorithms.nsga2 import NSGA2Breeder as NSGA2Breeder, NSGA2Evolution as NSGA2Evolution
from eckity_like.algorithms.nsga3 import NSGA3 as NSGA3
from eckity_like.algorithms.one_plus_lambda import OnePlusLambda as OnePlusLambda
from eckity_like.algorithms.particle_swarm import ParticleSwarm as ParticleSwarm
from eckity_like.algorithms.sampling import SamplingAlgorithm as SamplingAlgorithm
from eckity_like.algorithms.self_adaptive import (
    EvolutionaryProgramming as EvolutionaryProgramming,
    EvolutionStrategy as EvolutionStrategy,
)
from eckity_like.algorithms.simple_evolution import SimpleEvolution as SimpleEvolution
from eckity_like.algorithms.size_archive import (
    ArchiveSelection as ArchiveSelection,
    SizeArchiveBreeder as SizeArchiveBreeder,
)
from eckity_like.algorithms.spea2 import SPEA2 as SPEA2
from eckity_like.analysis.diversity import DiversityStatistics as DiversityStatistics
from eckity_like.analysis.plots.accuracy import plot_accuracy_size as plot_accuracy_size
from eckity_like.analysis.plots.archives import plot_archive as plot_archive
from eckity_like.analysis.plots.boundaries import plot_decision_boundaries as plot_decision_boundaries
from eckity_like.analysis.plots.curves import (
    plot_convergence as plot_convergence,
    plot_diversity as plot_diversity,
    plot_size as plot_size,
)
from eckity_like.analysis.plots.fronts import (
    plot_parallel_coordinates as plot_parallel_coordinates,
    plot_pareto_front as plot_pareto_front,
)
from eckity_like.analysis.plots.graphs import plot_graph as plot_graph
from eckity_like.analysis.plots.mazes import plot_maze as plot_maze
from eckity_like.analysis.plots.tours import plot_tour as plot_tour
from eckity_like.analysis.plots.trees import plot_tree as plot_tree
from eckity_like.analysis.recording import CSVStatistics as CSVStatistics, HistoryColumn as HistoryColumn
from eckity_like.core.algorithm import Algorithm as Algorithm
from eckity_like.core.batch import Batch as Batch
from eckity_like.core.breeder import Breeder as Breeder
from eckity_like.core.checkpoint.file import CheckpointError as CheckpointError
from eckity_like.core.company import Team as Team
from eckity_like.core.conformance import check_creator as check_creator, check_operator as check_operator
from eckity_like.core.constraints import Equality as Equality, Inequality as Inequality
from eckity_like.core.creator import Creator as Creator
from eckity_like.core.evaluator import (
    BatchEvaluator as BatchEvaluator,
    SimpleIndividualEvaluator as SimpleIndividualEvaluator,
)
from eckity_like.core.fitness import (
    Evaluation as Evaluation,
    NSGA2Fitness as NSGA2Fitness,
    SimpleFitness as SimpleFitness,
)
from eckity_like.core.genomes import Genomes as Genomes
from eckity_like.core.individual import Individual as Individual
from eckity_like.core.local_search import LocalSearch as LocalSearch
from eckity_like.core.one_of import OneOf as OneOf
from eckity_like.core.operator import FailableOperator as FailableOperator, GeneticOperator as GeneticOperator
from eckity_like.core.options import RunOptions as RunOptions
from eckity_like.core.population import Population as Population
from eckity_like.core.population_evaluator import SimplePopulationEvaluator as SimplePopulationEvaluator
from eckity_like.core.recipe import Recipe as Recipe
from eckity_like.core.repair import Repair as Repair
from eckity_like.core.selection import SelectionMethod as SelectionMethod
from eckity_like.core.statistics import (
    BestAverageWorstSizeTreeStatistics as BestAverageWorstSizeTreeStatistics,
    BestAverageWorstStatistics as BestAverageWorstStatistics,
    MinimalPrintStatistics as MinimalPrintStatistics,
    Statistics as Statistics,
)
from eckity_like.core.subpopulation import Subpopulation as Subpopulation
from eckity_like.core.termination import (
    BestFitnessStagnationTerminationChecker as BestFitnessStagnationTerminationChecker,
    CrowdingTerminationChecker as CrowdingTerminationChecker,
    TerminationChecker as TerminationChecker,
    ThresholdFromTargetTerminationChecker as ThresholdFromTargetTerminationChecker,
)
from eckity_like.estimators.boosting.addgboost import AddGBoost as AddGBoost
from eckity_like.estimators.boosting.plain import PlainGPRegressor as PlainGPRegressor
from eckity_like.estimators.boosting.syrbo import SyRBo as SyRBo
from eckity_like.estimators.classifiers.cartesian import CartesianClf as CartesianClf
from eckity_like.estimators.classifiers.evolved import ClaSyCo as ClaSyCo, GPLearnClf as GPLearnClf
from eckity_like.estimators.classifiers.geometric.estimators import (
    GeometricClassifier as GeometricClassifier,
    GeometricOneClass as GeometricOneClass,
)
from eckity_like.estimators.classifiers.symbolic.classifier import SymbolicClassifier as SymbolicClassifier
from eckity_like.estimators.ensembles.classy import ClassyEnsemble as ClassyEnsemble
from eckity_like.estimators.ensembles.conservation import Jungle as Jungle, SuperEnsemble as SuperEnsemble
from eckity_like.estimators.ensembles.evolutionary import ClassyEvolutionaryEnsemble as ClassyEvolutionaryEnsemble
from eckity_like.estimators.ensembles.pruning import (
    ClusterPruning as ClusterPruning,
    Lexigarden as Lexigarden,
    OrderPruning as OrderPruning,
)
from eckity_like.estimators.ensembles.stacking import DeepGOld as DeepGOld
from eckity_like.estimators.features.m4gp import M4GPClassifier as M4GPClassifier
from eckity_like.estimators.features.selector import GeneticFeatureSelector as GeneticFeatureSelector
from eckity_like.estimators.features.transformer import SymbolicTransformer as SymbolicTransformer
from eckity_like.estimators.search.estimator import EvolutionarySearchCV as EvolutionarySearchCV
from eckity_like.estimators.symbolic.regressor import SymbolicRegressor as SymbolicRegressor
from eckity_like.estimators.wrappers import SKClassifier as SKClassifier, SKRegressor as SKRegressor
from eckity_like.genomes.cgp.creator import CGPCreator as CGPCreator
from eckity_like.genomes.cgp.individual import CartesianProgram as CartesianProgram
from eckity_like.genomes.cgp.operators import (
    ActiveGeneMutation as ActiveGeneMutation,
    CGPPointMutation as CGPPointMutation,
)
from eckity_like.genomes.grammar.creator import GrammarCreator as GrammarCreator
from eckity_like.genomes.grammar.derivation import Derivation as Derivation
from eckity_like.genomes.graph.operators import ConstantMutation as ConstantMutation
from eckity_like.genomes.linear.creator import LinearGPCreator as LinearGPCreator
from eckity_like.genomes.linear.individual import LinearProgram as LinearProgram
from eckity_like.genomes.linear.operators import (
    LinearCrossover as LinearCrossover,
    MacroMutation as MacroMutation,
    MicroMutation as MicroMutation,
)
from eckity_like.genomes.mixed.creator import MixedCreator as MixedCreator
from eckity_like.genomes.mixed.genes import Choice as Choice, Float as Float, Integer as Integer, LogFloat as LogFloat
from eckity_like.genomes.mixed.individual import MixedIndividual as MixedIndividual
from eckity_like.genomes.mixed.operators import MixedCrossover as MixedCrossover, MixedMutation as MixedMutation
from eckity_like.genomes.multitree.creator import MultiTreeCreator as MultiTreeCreator
from eckity_like.genomes.multitree.individual import MultiTree as MultiTree
from eckity_like.genomes.multitree.operators import (
    AddTreeMutation as AddTreeMutation,
    OnOneTree as OnOneTree,
    RemoveTreeMutation as RemoveTreeMutation,
    SwapTreesCrossover as SwapTreesCrossover,
)
from eckity_like.genomes.tree.creators import (
    FullCreator as FullCreator,
    GrowCreator as GrowCreator,
    HalfCreator as HalfCreator,
    TreeCreator as TreeCreator,
)
from eckity_like.genomes.tree.grafts import (
    GraftMutation as GraftMutation,
    PruneMutation as PruneMutation,
    SimplifyMutation as SimplifyMutation,
    TermMutation as TermMutation,
)
from eckity_like.genomes.tree.operators import (
    ERCMutation as ERCMutation,
    HoistMutation as HoistMutation,
    PointMutation as PointMutation,
    ShrinkMutation as ShrinkMutation,
    SubtreeCrossover as SubtreeCrossover,
    SubtreeMutation as SubtreeMutation,
)
from eckity_like.genomes.tree.subtree_cache import SubtreeCache as SubtreeCache
from eckity_like.genomes.tree.tree import Tree as Tree
from eckity_like.genomes.vector.creators import (
    GABitStringVectorCreator as GABitStringVectorCreator,
    GAFloatVectorCreator as GAFloatVectorCreator,
    GAIntVectorCreator as GAIntVectorCreator,
    GAPermutationCreator as GAPermutationCreator,
    GAVectorCreator as GAVectorCreator,
)
from eckity_like.genomes.vector.crossovers import (
    BlendCrossover as BlendCrossover,
    SimulatedBinaryCrossover as SimulatedBinaryCrossover,
    UniformCrossover as UniformCrossover,
    VectorKPointsCrossover as VectorKPointsCrossover,
)
from eckity_like.genomes.vector.individuals import (
    BitStringVector as BitStringVector,
    FloatVector as FloatVector,
    IntVector as IntVector,
    PermutationVector as PermutationVector,
    Vector as Vector,
)
from eckity_like.genomes.vector.iso_line import IsoLineCrossover as IsoLineCrossover
from eckity_like.genomes.vector.mutations import (
    BitStringVectorFlipMutation as BitStringVectorFlipMutation,
    BitStringVectorNFlipMutation as BitStringVectorNFlipMutation,
    FloatVectorGaussNPointMutation as FloatVectorGaussNPointMutation,
    FloatVectorGaussOnePointMutation as FloatVectorGaussOnePointMutation,
    FloatVectorUniformNPointMutation as FloatVectorUniformNPointMutation,
    FloatVectorUniformOnePointMutation as FloatVectorUniformOnePointMutation,
    IntVectorNPointMutation as IntVectorNPointMutation,
    IntVectorOnePointMutation as IntVectorOnePointMutation,
    PolynomialMutation as PolynomialMutation,
    VectorNPointMutation as VectorNPointMutation,
)
from eckity_like.genomes.vector.reorderings import (
    InsertionMutation as InsertionMutation,
    InversionMutation as InversionMutation,
    OrderCrossover as OrderCrossover,
    PartiallyMappedCrossover as PartiallyMappedCrossover,
    SwapMutation as SwapMutation,
)
from eckity_like.neuro.parameters.evaluator import ModuleEvaluator as ModuleEvaluator
from eckity_like.neuro.parameters.genome import WeightMutation as WeightMutation, WeightVector as WeightVector
from eckity_like.neuro.policies.evaluator import GymEvaluator as GymEvaluator
from eckity_like.neuro.policies.policy import Policy as Policy
from eckity_like.problems.classification import ClassificationEvaluator as ClassificationEvaluator
from eckity_like.problems.combinatorial.clique import (
    CliqueRepair as CliqueRepair,
    CliqueSearch as CliqueSearch,
    MaximumClique as MaximumClique,
)
from eckity_like.problems.combinatorial.colouring import (
    ColouringSearch as ColouringSearch,
    GraphColouring as GraphColouring,
)
from eckity_like.problems.combinatorial.knapsack import (
    Knapsack as Knapsack,
    KnapsackRepair as KnapsackRepair,
    KnapsackSearch as KnapsackSearch,
)
from eckity_like.problems.combinatorial.onemax import OneMax as OneMax
from eckity_like.problems.combinatorial.queens import NQueens as NQueens, QueensSearch as QueensSearch
from eckity_like.problems.continuous import (
    Ackley as Ackley,
    ContinuousProblem as ContinuousProblem,
    Rastrigin as Rastrigin,
    Rosenbrock as Rosenbrock,
    Sphere as Sphere,
    WeldedBeam as WeldedBeam,
)
from eckity_like.problems.logits import LogitEvaluator as LogitEvaluator
from eckity_like.problems.maze import Maze as Maze
from eckity_like.problems.multi_objective import (
    DTLZ1 as DTLZ1,
    DTLZ2 as DTLZ2,
    ZDT1 as ZDT1,
    ZDT2 as ZDT2,
    ZDT3 as ZDT3,
    ZDT4 as ZDT4,
    ZDT6 as ZDT6,
)
from eckity_like.problems.regression import RegressionEvaluator as RegressionEvaluator
from eckity_like.problems.routing.salesman import (
    EdgeAssemblyCrossover as EdgeAssemblyCrossover,
    TourLocalSearch as TourLocalSearch,
    TravellingSalesman as TravellingSalesman,
)
from eckity_like.problems.routing.vehicles import (
    RouteCrossover as RouteCrossover,
    RuinAndRecreate as RuinAndRecreate,
    VehicleRouting as VehicleRouting,
)
from eckity_like.problems.size import SizeObjective as SizeObjective
from eckity_like.problems.tuned import (
    PowerLawEvaluator as PowerLawEvaluator,
    TunedRegressionEvaluator as TunedRegressionEvaluator,
)
from eckity_like.programs.columns import create_terminal_set as create_terminal_set
from eckity_like.programs.individual import Program as Program
from eckity_like.programs.primitives import (
    f_abs as f_abs,
    f_add as f_add,
    f_and as f_and,
    f_aq as f_aq,
    f_cos as f_cos,
    f_div as f_div,
    f_div_or_one as f_div_or_one,
    f_exp as f_exp,
    f_if_then_else as f_if_then_else,
    f_ifgt as f_ifgt,
    f_ifgt0 as f_ifgt0,
    f_iflte as f_iflte,
    f_iflte0 as f_iflte0,
    f_inv as f_inv,
    f_log as f_log,
    f_max as f_max,
    f_min as f_min,
    f_mul as f_mul,
    f_nand as f_nand,
    f_neg as f_neg,
    f_nor as f_nor,
    f_not as f_not,
    f_or as f_or,
    f_plain_div as f_plain_div,
    f_plain_inv as f_plain_inv,
    f_plain_log as f_plain_log,
    f_plain_sqrt as f_plain_sqrt,
    f_pow as f_pow,
    f_sin as f_sin,
    f_sqrt as f_sqrt,
    f_square as f_square,
    f_sub as f_sub,
    f_tan as f_tan,
    f_tanh as f_tanh,
    f_xor as f_xor,
)
from eckity_like.robustness.attaxai import AttaXAI as AttaXAI, SteeringResult as SteeringResult
from eckity_like.robustness.patches import LatentPatchSearch as LatentPatchSearch, PatchResult as PatchResult
from eckity_like.robustness.plots import plot_robust_accuracy as plot_robust_accuracy
from eckity_like.robustness.query_attack import (
    AttackResult as AttackResult,
    QueryAttack as QueryAttack,
    RobustnessCurve as RobustnessCurve,
)
from eckity_like.selection.lexicase import (
    EpsilonLexicaseSelection as EpsilonLexicaseSelection,
    LexicaseSelection as LexicaseSelection,
)
from eckity_like.selection.proportionate import (
    FitnessProportionateSelection as FitnessProportionateSelection,
    StochasticUniversalSelection as StochasticUniversalSelection,
)
from eckity_like.selection.ranked import (
    ElitismSelection as ElitismSelection,
    RandomSelection as RandomSelection,
    RankSelection as RankSelection,
    TournamentSelection as TournamentSelection,
    TruncationSelection as TruncationSelection,
)
from eckity_like.vision.classifier.estimator import ImageGPClassifier as ImageGPClassifier
from eckity_like.vision.classifier.primitives import Pixels as Pixels
from eckity_like.vision.kinds import (
    Features as Features,
    FeatureVector as FeatureVector,
    Image as Image,
    Images as Images,
    on_stacks as on_stacks,
)
from eckity_like.vision.learner.estimator import ImageFeatureLearner as ImageFeatureLearner
from eckity_like.vision.pictures import plot_image_program as plot_image_program
from eckity_like.vision.texture.descriptor import TextureDescriptor as TextureDescriptor

__version__: str
from eckity_like.analysis.experiments.comparison import compare_runs as compare_runs
from eckity_like.analysis.experiments.experiment import Experiment as Experiment
from eckity_like.analysis.experiments.report import Comparison as Comparison
from eckity_like.analysis.experiments.running import (
    ExperimentError as ExperimentError,
    run_experiment as run_experiment,
)
from eckity_like.neuro.activations import ActivationSearchClassifier as ActivationSearchClassifier
from eckity_like.neuro.architectures import CGPCNNClassifier as CGPCNNClassifier
from eckity_like.neuro.export import to_torch as to_torch
from eckity_like.neuro.search import NetworkSearchClassifier as NetworkSearchClassifier
from eckity_like.neuro.trainer import NetworkTrainer as NetworkTrainer
