from django.urls import path

from annotator.operations import pages

urlpatterns = [path("health/", pages.ready), path("health/live/", pages.live)]
