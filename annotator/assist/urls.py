from django.urls import path

from annotator.assist import api

urlpatterns = [
    path("api/readings/<int:reading_id>/assist/<str:layer>/", api.HelpStatus.as_view()),
    path("api/readings/<int:reading_id>/assist/<str:layer>/advice/", api.LayerAdvice.as_view()),
    path("api/readings/<int:reading_id>/assist/<str:layer>/gestures/", api.LayerGestures.as_view()),
    path("api/readings/<int:reading_id>/assist/<str:layer>/objects/", api.LayerObjects.as_view()),
    path("api/readings/<int:reading_id>/late-proposal/", api.LateProposal.as_view()),
]
